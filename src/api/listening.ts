import { once } from 'node:events';
import { isIPv6, type Server } from 'node:net';

/** Where this machine reaches a server that is bound to `host`, which may stand for all of its addresses. */
export function localUrl(host: string, port: number): string {
  const reachable = host === '0.0.0.0' ? '127.0.0.1' : host === '::' ? '::1' : host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

/** Resolves to the server's URL once it listens. Port 0 takes any free port. */
export async function listen(server: Server, host: string, port: number): Promise<string> {
  await once(server.listen(port, host), 'listening');
  const address = server.address();
  return localUrl(host, typeof address === 'object' && address !== null ? address.port : port);
}
