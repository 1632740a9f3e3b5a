import type { WaitNode, Why } from '../../model/answers.js';
import { lines, oneLine, section } from '../text.js';
import { formatCaveats } from './caveats.js';
import { describeDifference, describeEffect, formatBlockers } from './status.js';

/** What waits on what, from the obligation down, then the blockers that the tree does not already show. */
export function formatWhy({ id, status, nodes, blockers, caveats }: Why): string {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const drawn = new Set<WaitNode>();

  function draw(node: WaitNode, branch: string, indent: string): string[] {
    const title = `${branch}${oneLine(node.label)}: ${stateWords(node)}`;
    if (drawn.has(node)) return [`${title} (see above)`];
    drawn.add(node);
    const children = node.waitsOn.flatMap((child) => byId.get(child) ?? []);
    const details = [
      node.message,
      ...(node.effect ? describeEffect(node.effect) : []),
      ...(node.differences ?? []).map(describeDifference),
      node.providerSaid && `the provider said ${node.providerSaid}`,
      node.next && `next: ${node.next}`,
    ].flatMap((text) => (text ? `${indent}${children.length > 0 ? '│' : ' '} ${oneLine(text)}` : []));
    const below = children.flatMap((child, index) =>
      index === children.length - 1
        ? draw(child, `${indent}└─ `, `${indent}   `)
        : draw(child, `${indent}├─ `, `${indent}│  `),
    );
    return [title, ...details, ...below];
  }

  const tree = nodes[0] ? draw(nodes[0], '', '').join('\n') : `${id}: ${status}`;
  const others = blockers.filter(({ message }) => ![...drawn].some((node) => node.message === message));
  return lines(tree, section('Blockers', formatBlockers(others)), formatCaveats(caveats));
}

export function formatMermaid({ nodes, caveats = [] }: Omit<Why, 'caveats'> & Partial<Why>): string {
  // Nodes are numbered, because a user's id could be a keyword such as `end`.
  const numbers = new Map(nodes.map((node, index) => [node.id, index]));
  const boxes = nodes.map((node, index) => {
    const label = [node.label, stateWords(node), node.next].flatMap((text) => (text ? escapeLabel(text) : []));
    return `  n${index}["${label.join('<br>')}"]`;
  });
  const arrows = nodes.flatMap((node, index) =>
    node.waitsOn.flatMap((child) => numbers.get(child) ?? []).map((child) => `  n${index} --> n${child}`),
  );
  const notes = caveats.map(
    ({ code, message }, index) => `  n0 -.- c${index}["${escapeLabel(`${code}: ${message}`)}"]`,
  );
  return ['flowchart TD', ...boxes, ...arrows, ...notes].join('\n');
}

function stateWords({ state }: WaitNode): string {
  return state.replaceAll('_', ' ');
}

function escapeLabel(text: string): string {
  return oneLine(text).replace(/[^\p{L}\p{N} .,-]/gu, (character) => `#${character.codePointAt(0) ?? 0};`);
}
