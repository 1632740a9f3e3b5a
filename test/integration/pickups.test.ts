/** Calls that an orchestrator takes from the ledger and sends before their runs start, with two orchestrators. */
import { startPostgres } from '../support/postgres.js';
import { startProvider } from '../support/provider.js';
import { startStack, type Stack } from '../support/stack.js';
import { REFUND, refundTool } from '../support/tools.js';

describe.each(['SQLite', 'PostgreSQL'])('on %s', (database) => {
  let stack: Stack, provider, postgres, workflow;
  let probes = 0;
  const call = (order: string, wait = '50s') =>
    stack.call('callTool', { name: 'refund', input: { ...REFUND, order }, wait });
  const historyOf = async (id: string) => (await workflow.getHandle(id).fetchHistory()).events;
  const untilStarted = (id: string) => stack.until(() => historyOf(id).catch(() => undefined));

  /** The run's activities in order, with local ones as `local`. */
  async function activitiesOf(id: string) {
    return (await historyOf(id)).flatMap(
      (event) =>
        event.activityTaskScheduledEventAttributes?.activityType.name ??
        (event.markerRecordedEventAttributes?.markerName === 'core_local_activity' ? 'local' : []),
    );
  }

  /** Calls until one begins with the look. One that met a slow moment, or came before any orchestrator was ready, does not. */
  const quickCall = (wait?: string) =>
    stack.until(async () => {
      const order = `probe-${(probes += 1)}`;
      const { id } = await call(order, wait);
      const [started] = await untilStarted(id);
      return started.workflowExecutionStartedEventAttributes.input.payloads.length === 3 && { id, order };
    });

  async function expectRefundedOnce(id: string, order: string) {
    expect(await workflow.getHandle(id).result()).toMatchObject({ id, status: 'DISCHARGED' });
    expect(provider.count('refunds', { order })).toBe(1);
  }

  beforeAll(async () => {
    provider = await startProvider();
    postgres = database === 'PostgreSQL' ? await startPostgres() : undefined;
    const config = { connectors: { bank: provider.connector() }, ...(postgres && { ledger: { url: postgres.url } }) };
    stack = await startStack({ config, env: provider.env });
    await stack.processes.start('orchestrator#2');
    await stack.apply(refundTool());
    ({ workflow } = await stack.temporal());
  });

  afterAll(async () => {
    await stack?.close();
    await Promise.all([provider?.close(), postgres?.stop()]);
  });

  test('a quick call has a run that asks the verifier first, and can be searched for afterwards', async () => {
    const { id, order } = await quickCall();
    await expectRefundedOnce(id, order);
    expect((await activitiesOf(id)).slice(0, 2)).toEqual(['verify', 'local']);
    const query = `WorkflowId = '${id}' AND SuretyKind = 'refund' AND SuretyStatus = 'DISCHARGED'`;
    await stack.until(async () => (await workflow.count(query)).count === 1);
  });

  test('of many calls at once, each is sent once', async () => {
    await quickCall();
    const orders = Array.from({ length: 30 }, (_, index) => `crowd-${index}`);
    const outcomes = await Promise.all(orders.map((order) => call(order)));
    for (const [index, { id }] of outcomes.entries()) await expectRefundedOnce(id, orders[index]);
  });

  test('a slow send has its run while it waits', async () => {
    await quickCall();
    await provider.script('refunds', 'hold-after-commit');
    const { id } = await call('slow', '0s');
    await provider.untilHeld('refunds');
    await stack.until(async () => (await activitiesOf(id).catch(() => [])).includes('local'));
    await provider.release('refunds');
    await expectRefundedOnce(id, 'slow');
  });

  test('while the verifier is away, the run answers queries, gets its timer, and keeps the look that it has out', async () => {
    await stack.processes.stop('verifier');
    const { id, order } = await quickCall('0s');
    expect(await workflow.getHandle(id).query('status')).toMatchObject({ id, status: 'OPEN' });
    await stack.until(async () => (await historyOf(id)).some((event) => event.timerStartedEventAttributes));
    await stack.processes.start('verifier');
    await expectRefundedOnce(id, order);
    expect((await activitiesOf(id)).filter((name) => name === 'verify')).toHaveLength(1);
  });

  test('an Update is answered while the first look is out, with no api to wake the run', async () => {
    await stack.processes.stop('verifier');
    const { id, order } = await quickCall('0s');
    await stack.processes.stop('api');
    const update = workflow.getHandle(id).executeUpdate('renegotiate', { args: ['not a proposal'] });
    await expect(update).rejects.toMatchObject({ cause: { type: 'MALFORMED' } });
    await Promise.all(['api', 'verifier'].map(stack.processes.start));
    await expectRefundedOnce(id, order);
  });

  test('a cancellation of the run reaches the ledger while its first look is out', async () => {
    await stack.processes.stop('verifier');
    const { id } = await quickCall('0s');
    await workflow.getHandle(id).cancel();
    expect((await stack.untilEvent(id, 'ending')).data).toMatchObject({ outcome: 'CANCELLED' });
    await stack.processes.start('verifier');
  });

  test('a call whose orchestrator is killed in mid-send is not sent again', async () => {
    await quickCall();
    await provider.script('refunds', 'hold-after-commit');
    const { id } = await call('orphan', '0s');
    await provider.untilHeld('refunds');
    await Promise.all(['orchestrator', 'orchestrator#2'].map(stack.processes.kill));
    await provider.release('refunds');
    await Promise.all(['orchestrator', 'orchestrator#2'].map(stack.processes.start));
    await stack.untilStatus(id, 'DISCHARGED');
    await expectRefundedOnce(id, 'orphan');
  });

  test.each([[{ target: 'refund', summary: 'Verify' }], [{ target: 7 }], ['look']])(
    'a start whose third argument is %j opens nothing',
    async (look) => {
      const options = { workflowId: `made-up-${(probes += 1)}`, taskQueue: 'surety', args: [null, null, look] };
      const run = await workflow.start('obligation', options);
      await expect(run.result()).rejects.toMatchObject({ cause: { type: 'MALFORMED' } });
    },
  );

  test('a call that is made while Temporal is down is verified once it is back', async () => {
    await quickCall();
    await stack.processes.kill('temporal');
    const { id, status } = await call('outage', '2s');
    expect(status).toBe('pending');
    await stack.processes.start('temporal');
    await stack.untilStatus(id, 'DISCHARGED');
    await expectRefundedOnce(id, 'outage');
  });
});
