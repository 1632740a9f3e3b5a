import { expect, jest, test } from '@jest/globals';
import { toolConnector } from '../../../src/connectors/declared-tool.js';

test.each([[['lines', 0]], [[{ key: 'lines' }, { key: 0 }]]])(
  'input that the schema refuses at %j is not sent, and the reason names the field',
  async (path) => {
    const validate = () => ({ issues: [{ path, message: 'Too long.' }] });
    const input = { '~standard': { validate, jsonSchema: { input: () => ({ type: 'object' }) } } };
    const send = jest.fn();
    const writer = await toolConnector({ input, send }).writer({});
    const reply = await writer.send({ input: { lines: ['a'] } }, { key: 'key' });
    expect(reply).toMatchObject({ class: 'rejected', detail: 'input.lines.0: Too long.' });
    expect(send).not.toHaveBeenCalled();
  },
);
