import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { type Connection, usePages } from "../../api/usePages";
import { OwnerChips } from "../../entity/OwnerLink";
import { graphql } from "../../generated";
import type { DomainRowFragment, TermRowFragment } from "../../generated/graphql";
import { Button } from "../../ui/Button";
import { Excerpt } from "../../ui/Markdown";
import { More } from "../../ui/More";
import { Panel } from "../../ui/Panel";
import { Table } from "../../ui/Table";
import { useUrlState } from "../../ui/useUrlState";
import { totalOf } from "../Assets";
import { definitionPath, type Nesting } from "../paths";

graphql(`
  fragment TermRow on GlossaryTerm {
    id
    name
    description
    stewards {
      kind
      name
    }
    parent {
      name
    }
    children(first: 0) {
      totalCount
    }
    assets(first: 0) {
      totalCount
      totalIsExact
    }
  }
`);
graphql(`
  fragment DomainRow on Domain {
    id
    name
    description
    stewards {
      kind
      name
    }
    parent {
      name
    }
    children(first: 0) {
      totalCount
    }
    assets(first: 0) {
      totalCount
      totalIsExact
    }
  }
`);

const CHILDREN = graphql(`
  query DefinitionChildren($id: ID!, $after: String) {
    node(id: $id) {
      ... on GlossaryTerm {
        children(first: 50, after: $after) {
          nodes {
            ...TermRow
          }
          pageInfo {
            hasNextPage
            endCursor
          }
        }
      }
      ... on Domain {
        children(first: 50, after: $after) {
          nodes {
            ...DomainRow
          }
          pageInfo {
            hasNextPage
            endCursor
          }
        }
      }
    }
  }
`);

export type Definition = Omit<
  TermRowFragment | DomainRowFragment,
  "__typename" | "parent" | "children"
> & {
  parent: { name: string } | null;
  children: { totalCount: number | null } | null;
};

export function DefinitionTable({ kind, children }: { kind: Nesting; children: ReactNode }) {
  return (
    <Table
      className="definitions"
      aria-label={kind === "term" ? "Terms" : "Domains"}
      headings={["Name", "Description", "Stewards", { text: "Assets", look: "number" }]}
    >
      {children}
    </Table>
  );
}

interface RowsProps {
  kind: Nesting;
  definition: Definition;
  /** Left out in a list of matches, which is flat. */
  depth?: number;
}

/** One definition's row, and its children's while it is open. */
export function DefinitionRows({ kind, definition, depth }: RowsProps) {
  const { id, name, description, stewards, parent, children, assets } = definition;
  const [opened, setOpened] = useUrlState("open");
  const ids = opened.split(" ").filter(Boolean);
  const hasChildren = depth !== undefined && !!children?.totalCount;
  const isOpen = hasChildren && ids.includes(id);
  return (
    <>
      <tr>
        <th scope="row">
          <div className="branch" style={{ marginLeft: Math.min(depth ?? 0, 6) * 18 }}>
            {hasChildren && (
              <Button
                variant="quiet"
                icon={ChevronRight}
                label={`Under ${name}`}
                aria-expanded={isOpen}
                onClick={() =>
                  setOpened((isOpen ? ids.filter((it) => it !== id) : [...ids, id]).join(" "))
                }
              />
            )}
            <Link to={definitionPath(kind, id)}>{name}</Link>
            {depth === undefined && parent && (
              <span className="muted small"> under {parent.name}</span>
            )}
          </div>
        </th>
        <td>{description && <Excerpt>{description}</Excerpt>}</td>
        <td>
          <OwnerChips owners={stewards} />
        </td>
        <td className="number">{totalOf(assets)}</td>
      </tr>
      {isOpen && <ChildRows kind={kind} id={id} depth={depth + 1} />}
    </>
  );
}

export function ChildRows({ kind, id, depth }: { kind: Nesting; id: string; depth: number }) {
  const pages = usePages(CHILDREN, { id }, ({ node }): Connection<Definition> | null =>
    node && "children" in node ? node.children : null,
  );
  return (
    <>
      {pages.nodes.map((child) => (
        <DefinitionRows key={child.id} kind={kind} definition={child} depth={depth} />
      ))}
      {(!pages.data || pages.errors.length > 0 || pages.loadMore) && (
        <tr>
          <td colSpan={4}>
            <Panel query={pages} what={`${kind}s`} select={(data) => data.node} bare>
              {() => <More pages={pages} />}
            </Panel>
          </td>
        </tr>
      )}
    </>
  );
}
