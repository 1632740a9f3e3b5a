/** Checking a proof offline, and showing it. */
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { isoTime } from '../../model/json.js';
import type { CheckedProof } from '../../model/proof.js';
import { InputError } from '../../schemas/problems.js';
import { MANUAL_WARNING, MEANINGS } from '../../views/report/meanings.js';
import { renderReport } from '../../views/report/page.js';
import { short } from '../../views/story.js';
import type { Cli } from '../context.js';
import { EXIT_BY_STATUS } from '../exit.js';
import { checkProofFile, checkSignedFile } from '../proofs.js';
import { indented, lines, section, table } from '../text.js';
import { formatCaveats } from '../views/caveats.js';
import { EXIT_BY_OUTCOME, formatReconciliation } from '../views/reconciliation.js';

export function defineVerify(command: Command, cli: Cli): void {
  command
    .argument('<proof>', 'a file that "surety export" printed, or that "surety reconcile --out" saved')
    .requiredOption('--trust <keys>', 'the public keys that you trust, as "surety keys" prints them')
    .action((file: string, { trust }: { trust: string }) => {
      const proof = checkSignedFile(file, trust, cli);
      if (!proof) return;
      if ('reconciliation' in proof) {
        const { reconciliation } = proof;
        const heading = `Valid result, signed by the verifier for the tenant ${reconciliation.tenant}.`;
        cli.print({ valid: true, reconciliation }, lines(heading, formatReconciliation(reconciliation)));
        cli.exitCode = EXIT_BY_OUTCOME[reconciliation.outcome];
        return;
      }
      const result = resultOf(proof);
      cli.print(result, describe(result, proof));
      cli.exitCode = EXIT_BY_STATUS[proof.status];
    });
}

/** What `--json` prints. */
type Result = Omit<CheckedProof, 'ok' | 'state' | 'events' | 'calls'> & {
  valid: true;
  skipped?: string[];
  calls?: ({ id: string } & Pick<CheckedProof, 'kind' | 'status' | 'caveats'>)[];
};

function resultOf(proof: CheckedProof): Result {
  const { status, obligation, kind, resolvedManually, caveats, leftStanding, artifacts, checked, state, calls } = proof;
  const skipped = state.steps.filter((step) => step.skipped).map(({ id }) => id);
  return {
    ...{ valid: true, status, obligation, kind, resolvedManually, caveats, leftStanding, artifacts, checked },
    ...(skipped.length > 0 && { skipped }),
    calls: calls?.map((it) => ({ id: it.obligation.id, kind: it.kind, status: it.status, caveats: it.caveats })),
  };
}

/** Every decision, with its subject, since one may have been about a request that was changed afterwards. */
function approvalsIn({ events, obligation }: CheckedProof, isCall = false): string[] {
  return events.flatMap((event) => {
    if (event.type !== 'approval') return [];
    const { by, approved, step, subject } = event.data;
    const what = `step "${step}"${isCall ? ` of ${obligation.id}` : ''}`;
    return `${by} ${approved ? 'approved' : 'rejected'} ${what} at ${isoTime(event.atMs)} (subject ${short(subject)}).`;
  });
}

function describe(result: Result, proof: CheckedProof): string {
  const { status, obligation, skipped = [], calls = [] } = result;
  const counts = Object.entries(result.artifacts).map(([name, amount]) => [name, String(amount)]);
  const rows = calls.map((it) => [it.id, it.kind, it.status]);
  const approvals = [...approvalsIn(proof), ...(proof.calls ?? []).flatMap((call) => approvalsIn(call, true))];
  return lines(
    `Valid proof: ${obligation.id} (${result.kind}, tenant ${obligation.tenant}) is ${status}.`,
    MEANINGS[status],
    result.resolvedManually && `Resolved manually. ${MANUAL_WARNING}`,
    formatCaveats(result.caveats),
    section('Left standing', indented(result.leftStanding.map(({ message }) => message))),
    section('Approvals', indented(approvals)),
    section('Skipped steps', indented(skipped)),
    section('Calls', table(rows, '  ')),
    section('Checked', indented(result.checked)),
    section('Artifacts', table(counts, '  ')),
  );
}

export function defineReport(command: Command, cli: Cli): void {
  command
    .argument('<proof>', 'a file that "surety export" printed')
    .option('--trust <keys>', "the public keys that you trust (default: this project's own)")
    .option('--out <file>', 'where to write the page (default: standard output)')
    .action((file: string, { trust, out }: { trust?: string; out?: string }) => {
      const path = out === undefined ? undefined : resolve(cli.host.cwd, out);
      if ([file, trust ?? file].some((input) => resolve(cli.host.cwd, input) === path)) {
        throw new InputError('--out names the proof or the keys, which would be lost. Name another file.');
      }
      const proof = checkProofFile(file, trust, cli);
      if (!proof) return;
      const html = renderReport(proof);
      if (path === undefined) {
        cli.print({ status: proof.status, html }, html.trimEnd());
        return;
      }
      writeFileSync(path, html);
      cli.print({ status: proof.status, file: path }, `Wrote ${path}. The obligation is ${proof.status}.`);
    });
}
