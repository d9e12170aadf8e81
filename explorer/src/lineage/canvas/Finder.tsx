import { useState } from "react";

import type { Graph, Node } from "../model/graph";
import { fullName } from "../model/names";

interface Props {
  /** With no groups, so that their members are found too. */
  graph: Graph;
  onFound: (key: string) => void;
}

/** The browser's own search cannot find a node that is not drawn. Enter goes to the next match. */
export function Finder({ graph, onFound }: Props) {
  const [{ text, turn }, setSearch] = useState({ text: "", turn: 0 });
  const count = matching(graph, text).length;
  function search(text: string, turn: number) {
    setSearch({ text, turn });
    const matches = matching(graph, text);
    const found = matches[turn % matches.length];
    if (found) onFound(found.key);
  }
  return (
    <div className="finder" data-found={count > 0 || undefined}>
      <input
        type="search"
        placeholder="Find in graph"
        aria-label="Find in graph"
        value={text}
        onChange={({ target }) => search(target.value, 0)}
        onKeyDown={({ key }) => key === "Enter" && search(text, turn + 1)}
      />
      <span role="status" className="muted small nowrap">
        {text.trim() && (count ? `${(turn % count) + 1} of ${count}` : "No match")}
      </span>
    </div>
  );
}

function matching(graph: Graph, text: string): Node[] {
  const wanted = text.trim().toLowerCase();
  return wanted
    ? [...graph.nodes.values()].filter((node) => fullName(node).toLowerCase().includes(wanted))
    : [];
}
