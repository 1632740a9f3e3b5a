/** Limits and fixed intervals. `scripts/reference.js` lists those that users meet, for `docs/config.md`. */

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const KIB = 1024;
const MIB = 1024 * KIB;

export const NAME_PATTERN = /^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$/;
export const NAME_RULE = 'a letter or digit, then up to 99 of those or "._-"';
export const DEFAULT_TENANT = 'default';
export const PROTOCOL_VERSION = 1;

// Sizes of outside input.
export const MAX_FILE_BYTES = MIB;
export const MAX_BODY_BYTES = MIB;
export const MAX_VALUES_BYTES = 256 * KIB;
export const MAX_SIGNAL_BYTES = 16 * KIB;
export const MAX_NOTE_BYTES = 16 * KIB;
export const MAX_ASSUMPTIONS_BYTES = 16 * KIB;
export const MAX_TEXT_LENGTH = 4000;
export const MAX_DEPTH = 32;
/** Values, keys and punctuation in one YAML file. The parser needs about a kilobyte of memory for each. */
export const MAX_YAML_TOKENS = 200_000;
export const MAX_DURATION_MS = 3650 * DAY;
export const MAX_PROOF_BYTES = 256 * MIB;
export const MAX_BLOB_BYTES = 64 * MIB;
export const MAX_CANDIDATE_FILES = 100_000;
export const MAX_REQUESTS_PER_SECOND = 2000;
export const MAX_PORT = 65_535;
/** How many layers of percent-encoding a path may have. */
export const MAX_PATH_DECODINGS = 4;

// Counts in a definition.
export const MAX_STEPS = 100;
export const MAX_EVIDENCE = 100;
export const MAX_FIELDS = 200;
export const MAX_NAMED_VALUES = 5000;
export const MAX_CLAUSES = 20;
export const MAX_RUNGS = 20;
export const MAX_SUCCESSIONS = 100;
export const MAX_ROUNDS = 50;
export const MAX_TRUST = 100;

// Counts in one obligation.
export const MAX_CANDIDATES_PER_STEP = 50;
export const MAX_CHECK_RERUNS = 3;
export const MAX_EVIDENCE_SUBMISSIONS = 100;
export const MAX_NOTES = 200;
export const MAX_COMMITMENTS = 50;
export const MAX_REFUSALS_PER_CALLER = 20;
export const MAX_REPORTS = 20;
export const MAX_SIGNALLED_PROPOSALS = 100;
export const MAX_NOTICE_ATTEMPTS = 85;
export const MAX_LISTED_AGENTS = 50;

// Reading outside systems.
export const MAX_RESPONSE_BYTES = 16 * MIB;
export const MAX_RESPONSE_DEPTH = 256;
/** Objects and lists in one reply. An empty one takes three bytes to write and twenty times that to hold. */
export const MAX_RESPONSE_PARTS = 1_000_000;
export const MAX_PAGES = 200;
export const MAX_ROWS = 100_000;
export const KIT_PATIENCE_MS = 10 * SECOND;
export const MAX_SUMMARY_LENGTH = 200;
export const MAX_CONNECTOR_TIMEOUT_MS = 5 * MINUTE;
/** Requests at once through one side of a connector, in one process: with no `concurrency`, and after failures. */
export const DEFAULT_CONNECTOR_CONCURRENCY = 32;
export const MIN_CONNECTOR_CONCURRENCY = 4;
/** How many more may wait in that process, and for how long, before they are sent away to come again. */
export const MAX_THROTTLED_REQUESTS = 64;
export const MAX_THROTTLE_WAIT_MS = 10 * SECOND;
/** How long one request's Retry-After holds back the others. */
export const MAX_CONNECTOR_QUIET_MS = MINUTE;
export const MAX_DIAGNOSTIC_RECORDS = 20;
export const MAX_BASELINE_RECORDS = 2000;
export const MAX_DIFFERENCES = 20;
export const MAX_OBSERVED_LENGTH = 1000;
export const MAX_CHECK_OUTPUT_TAIL = 4000;
export const MAX_CHECK_TIMEOUT_MS = 6 * HOUR;
/** Anything shorter is a version or a flag, and hiding it would only garble the text. */
export const MIN_SECRET_LENGTH = 4;

// Defaults that a definition or config can change.
export const DEFAULT_LEASE_MS = 30 * SECOND;
export const DEFAULT_PROGRESS_MS = HOUR;
export const DEFAULT_PATIENCE_MS = 15 * MINUTE;
export const DEFAULT_ANSWER_MS = DAY;
export const DEFAULT_MAX_SUCCESSIONS = 5;
export const DEFAULT_REPAIR_ATTEMPTS = 3;
export const DEFAULT_ROUNDS = 5;
export const DEFAULT_TRUST = 50;
export const DEFAULT_API_PORT = 7420;
export const DEFAULT_CONNECTOR_TIMEOUT_MS = 10 * SECOND;
export const DEFAULT_CHECK_TIMEOUT_MS = 10 * MINUTE;
export const DEFAULT_CHECK_OUTPUT_BYTES = 16 * MIB;
export const DEFAULT_ADVISER_TIMEOUT_MS = 30 * SECOND;
export const DEFAULT_QUARANTINE_WINDOW_MS = DAY;

// Timing.
export const MIN_LEASE_MS = SECOND;
/** So that a lost heartbeat costs nothing. */
export const RENEWALS_PER_LEASE = 3;
export const MIN_BACKOFF_MS = 250;
export const MIN_NOTICE_BACKOFF_MS = SECOND;
export const MAX_BACKOFF_MS = HOUR;
export const MIN_ESCALATED_BACKOFF_MS = 5 * SECOND;
/** How long an acknowledged write gets to show, where reads give no bound on their lag. */
export const EVENTUAL_WAIT_MS = 30 * SECOND;
/** How many refused calls with the same `once` values a call looks for. Each costs a read before its send, and one after. */
export const MAX_REFUSED_BEFORE = 10;
export const MIN_RUNG_WAIT_MS = SECOND;
export const MAX_RUNG_WAIT_MS = DAY;
export const STEADY_GRANT_MS = HOUR;
export const ROLE_SILENT_MS = 30 * SECOND;
export const OUTAGE_GAP_MS = 2 * SECOND;
/** How far a role's clock may be from the ledger's, and how long a jump of the ledger's must last to be believed. */
export const MAX_SKEW_MS = SECOND;
export const CLOCK_SETTLE_MS = 30 * SECOND;
export const CLOCK_CHECK_EVERY_MS = 2 * SECOND;
/** A reading is wrong by at most half the time that it took. */
export const MAX_CLOCK_READ_MS = 500;
/** How long a send may hold back its run's timers and signals. */
export const SEND_BOX_MS = SECOND;
/** Each box holds one of a worker's slots for workflow tasks, and this many are kept for other runs. */
export const SLOTS_WITHOUT_BOX = 16;
/** The SDK's default, which a team's own worker may have. */
export const USUAL_TASK_SLOTS = 40;
/** How long a step may have waited and still be sent that way. Temporal takes twice this to miss a dead worker's task. */
export const MAX_BOXED_AGE_MS = 5 * SECOND;
/** How long a send waits for the verifier before it leaves the look to the run, and how long no other send then asks. */
export const MAX_ASK_MS = 5 * SECOND;
export const ASK_AGAIN_AFTER_MS = 10 * SECOND;
/** Temporal ends such a request a second before its time. */
export const ANSWER_WITHIN_MS = MAX_ASK_MS - 2 * SECOND;
/** The verifier's waits for a reply that is being recorded double up to this, so together they take twice as long. */
export const MAX_REPLY_POLL_MS = 256;
export const SWEEP_EVERY_MS = 200;
/** How many runs the sweep wakes at a time, and how long it waits for one more of them to be served. */
export const SWEEP_BATCH = 24;
export const SWEEP_PATIENCE_MS = 500;
export const SWEEP_GRACE_MS = 5 * SECOND;
export const MAX_SWEEP_BACKOFF_MS = 10 * MINUTE;
/** Long enough for a rolling upgrade, in which only the new orchestrators may be able to replay a run. */
export const MAX_UNREPLAYABLE_MS = 5 * MINUTE;
/** How soon a long poll learns of a change for which no bell rang: where none can be heard, and where one can. */
export const FEED_POLL_MS = 50;
export const FEED_POLL_WITH_BELL_MS = 250;
export const MAX_POLL_WAIT_MS = MINUTE;
export const PAGE_SIZE = 100;
export const UPDATES_POLL_MS = 500;
/** A change that takes longer than this to commit, by the clocks of two machines, may be missed by the live feed. */
export const UPDATES_OVERLAP_MS = 5 * SECOND;
/** How much of an obligation's id, title, job and input a search looks at. */
export const MAX_SEARCHED_LENGTH = 1000;
export const MAX_HISTORY_EVENTS = 2000;
/** Well inside Temporal's limits of 51,200 events and 50 MB a history, 4 MB a message and 2 MB a payload. */
export const MAX_BUSY_HISTORY_EVENTS = 25_000;
export const MAX_BUSY_HISTORY_BYTES = 20 * MIB;
export const MAX_LOCAL_TASKS_IN_A_ROW = 12;
export const MAX_VIEW_BLOCKERS = 10;
export const MAX_VIEW_MOVES = 8;
export const MAX_VIEW_TEXT = 500;
export const MAX_VIEW_RESULT_BYTES = 64 * KIB;
export const ATTRIBUTE_RECHECK_MS = 30 * SECOND;
/** A new run has a few events at once, so below this it would continue as new without end. */
export const MIN_HISTORY_EVENTS = 10;

// Advisers, lessons and drills.
export const MAX_ADVISED_AGENTS = 20;
export const MAX_ADVISED_NAMES = 10;
export const MAX_MODEL_REQUEST_BYTES = 256 * KIB;
export const MAX_MODEL_RESPONSE_BYTES = 256 * KIB;
export const MAX_MODEL_REQUESTS = 3;
export const MAX_DRAFTS = 3;
export const MAX_LESSON_LENGTH = 4000;
export const MAX_PROMPT_LENGTH = 1000;
export const MAX_MEDIA_BYTES = 256 * MIB;
export const MAX_RENDER_MS = 15 * MINUTE;
export const RENDER_POLL_MS = 10 * SECOND;
export const DRILL_POLL_MS = 200;
export const DRILL_LEASE_MS = 3 * SECOND;
export const DRILL_OUTAGE_READS = 3;
export const DRILL_WRITE_DELAY_MS = 2 * SECOND;

// Conformance and the doctor.
export const TRIAL_POLL_MS = 100;
/** Timers overflow past about 24 days, and no case needs more than a minute. */
export const MAX_TRIAL_MS = HOUR;
export const DOCTOR_TIMEOUT_MS = 10 * SECOND;
/** Temporal lists a poller for five minutes after its last poll, and a live one polls at least once a minute. */
export const POLLER_SILENT_MS = 90 * SECOND;

// The SDK and the command line.
export const CALL_TIMEOUT_MS = 30 * SECOND;
export const MAX_CLIENT_BACKOFF_MS = 5 * SECOND;
export const MAX_HANDLER_BACKOFF_MS = MINUTE;
export const ASSIGNMENT_POLL_MS = 20 * SECOND;
export const MIN_STATUS_POLL_MS = 50;
export const MAX_STATUS_POLL_MS = SECOND;
export const DEFAULT_AGENT_CONCURRENCY = 16;

// Candidates and checks.
export const MAX_PATH_BYTES = 1000;
export const MAX_PATH_PART_BYTES = 255;
export const MAX_BRANCH_BYTES = 255;
export const MAX_CANDIDATE_BYTES = 2048 * MIB;
export const MAX_CANDIDATE_AUTHORS = 1000;
export const MAX_LISTED_CHANGES = 100;
export const MAX_GIT_OUTPUT_BYTES = 256 * MIB;
export const MAX_GIT_COMMAND_MS = 10 * MINUTE;
export const STORE_WRITES_AT_ONCE = 16;
export const OUTPUT_DRAIN_MS = 2 * SECOND;

// Starting and stopping processes.
export const DOWNLOAD_TIMEOUT_MS = 10 * MINUTE;
export const STARTUP_TIMEOUT_MS = 2 * MINUTE;
/** How long a stopping worker lets its activities finish. */
export const WORKER_GRACE_MS = 20 * SECOND;
/** How long the supervisor waits before it kills a child, which must first have had all of its own grace. */
export const KILL_AFTER_MS = WORKER_GRACE_MS + 5 * SECOND;
export const MAX_RESTART_BACKOFF_MS = 10 * SECOND;
export const CRASH_TAIL_LINES = 20;

// The HTTP and MCP server.
export const MAX_CANDIDATE_BODY_BYTES = 32 * MIB;
export const MAX_MCP_MESSAGE_BYTES = 8 * MIB;
export const MAX_LIST_LENGTH = 200;
export const MAX_LISTED_PROBLEMS = 5;
export const MAX_FAILED_LOGINS_PER_SECOND = 20;
export const MIN_HEARTBEATS_PER_SECOND = 100;
export const RETRY_AFTER_SECONDS = 1;
/** Many clients send a body just after its headers, and TCP can hold it back for 40 ms. */
export const PROMPT_BODY_MS = 100;
export const KEEP_ALIVE_MS = 75 * SECOND;
export const CLOSE_GRACE_MS = 5 * SECOND;
export const MAX_MCP_SESSIONS = 2000;
export const MAX_MCP_SESSIONS_PER_AGENT = 16;
export const MCP_IDLE_MS = 30 * MINUTE;
export const MCP_PING_AFTER_MS = 15 * SECOND;
export const MCP_SILENT_MS = MINUTE;
export const MAX_RENEWAL_GAP_MS = 10 * SECOND;

// Reconciliation.
export const DEFAULT_RECONCILE_SPAN_MS = DAY;
export const MIN_RECONCILE_EVERY_MS = 5 * SECOND;
/** How far back a run goes to close the gap after the last. */
export const MAX_CATCH_UP_MS = 30 * DAY;
export const PROVIDER_CLOCK_MARGIN_MS = 5 * MINUTE;
export const EVENTUAL_LISTING_LAG_MS = 5 * MINUTE;
/** How long after its obligation has ended a record is still taken for an effect's. */
export const LATE_LANDING_MS = HOUR;
/** How long after its first send the same holds for a deleted effect. */
export const MAX_RESEND_SPAN_MS = 7 * DAY;
export const MAX_LISTED_RECORDS = 100_000;
export const MAX_LISTING_SPLITS = 6;
export const MAX_LISTING_WAIT_MS = 5 * MINUTE;
export const MAX_SECOND_LOOKS = 200;
export const MAX_VERIFIER_WAIT_MS = 2 * MINUTE;
/** In base64 this stays under the 512 KiB at which Temporal warns of a payload. */
export const MAX_FINDINGS_BYTES = 320 * KIB;
export const MAX_SHOWN_FIELDS = 10;
export const MAX_SHOWN_LENGTH = 200;
