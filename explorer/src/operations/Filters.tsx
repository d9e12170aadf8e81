/** Filters whose values are too many for a menu. Each is a parameter of the URL. */

import { ListFilter, X } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";

import { useGraph } from "../api/useGraph";
import { Host } from "../entity/Host";
import { useEntity } from "../entity/useEntity";
import { graphql } from "../generated";
import type { EntityKind, FilterValuesQuery, OwnerInput } from "../generated/graphql";
import { labelOf } from "../search/facets";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { titleOf } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { Panel } from "../ui/Panel";
import { useDebounced } from "../ui/useDebounced";
import { useUrlState } from "../ui/useUrlState";

const VALUES = graphql(`
  query FilterValues(
    $text: String!
    $filter: SearchFilter
    $entities: Boolean!
    $owners: Boolean!
    $domains: Boolean!
    $tags: Boolean!
  ) {
    search(text: $text, filter: $filter, first: 20) @include(if: $entities) {
      nodes {
        entity {
          __typename
          ...LinkedName
        }
      }
      pageInfo {
        hasNextPage
      }
    }
    owners(nameContains: $text, first: 20) @include(if: $owners) {
      nodes {
        kind
        name
      }
      pageInfo {
        hasNextPage
      }
    }
    domains(nameContains: $text, first: 20) @include(if: $domains) {
      nodes {
        name
      }
      pageInfo {
        hasNextPage
      }
    }
    tags(nameContains: $text, first: 20) @include(if: $tags) {
      nodes {
        name
      }
      pageInfo {
        hasNextPage
      }
    }
  }
`);

interface Props {
  param: string;
  label: string;
  /** What it chooses among. An entity's value is its URN, and an owner's is `KIND:name`. */
  among: "owners" | "domains" | "tags" | EntityKind[];
  /** Leaves out the datasets that no engine serves. */
  onlyTables?: boolean;
}

export function Filter(props: Props) {
  const { param, label, among } = props;
  const [value, setValue] = useUrlState(param);
  const [isOpen, setIsOpen] = useState(false);
  const query = useEntity(value && Array.isArray(among) ? value : null);
  const entity = query.data?.entity;
  const ofEntity = entity ? titleOf(entity) : query.loading ? "…" : "not found";
  const shown = Array.isArray(among)
    ? ofEntity
    : among === "owners"
      ? labelOf("OWNER", value)
      : value;
  function choose(chosen: string) {
    setIsOpen(false);
    setValue(chosen);
  }
  return (
    <span className="list-filter">
      <Button
        icon={ListFilter}
        className={value && "is-set"}
        aria-haspopup="dialog"
        onClick={() => setIsOpen(true)}
      >
        <span className="truncate">{value ? `${label}: ${shown}` : label}</span>
      </Button>
      {value && (
        <Button variant="quiet" icon={X} label={`Clear ${label}`} onClick={() => setValue("")} />
      )}
      {isOpen && (
        <Dialog title={label} onClose={() => setIsOpen(false)}>
          <div className="stack tight">
            <Values {...props} onChoose={choose} />
            <div>
              <Button onClick={() => setIsOpen(false)}>Cancel</Button>
            </div>
          </div>
        </Dialog>
      )}
    </span>
  );
}

const listOf = (data: FilterValuesQuery) => data.search ?? data.owners ?? data.domains ?? data.tags;

function Values({ among, onlyTables, onChoose }: Props & { onChoose: (value: string) => void }) {
  const [typed, setTyped] = useState("");
  const entities = Array.isArray(among);
  const variables = {
    text: useDebounced(typed.trim()),
    filter: entities ? { kinds: among } : null,
    entities,
    owners: among === "owners",
    domains: among === "domains",
    tags: among === "tags",
  };
  const query = useGraph(VALUES, variables, { keepPrevious: true });
  function optionOf(node: NonNullable<ReturnType<typeof listOf>>["nodes"][number]) {
    if ("entity" in node) {
      const { entity } = node;
      if (onlyTables && entity.__typename === "ExternalDataset") return [];
      const text = (
        <>
          <KindIcon kind={entity.kind} /> {titleOf(entity)}
          <Host of={entity} />
        </>
      );
      return { value: entity.urn, text };
    }
    if (!("kind" in node)) return { value: node.name, text: <>{node.name}</> };
    const value = `${node.kind}:${node.name}`;
    return { value, text: <>{labelOf("OWNER", value)}</> };
  }
  return (
    <>
      <input
        type="search"
        aria-label="Name"
        placeholder="Name"
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <Panel query={query} what="names" select={listOf} bare>
        {({ nodes, pageInfo }) => {
          const options = nodes.flatMap(optionOf);
          return (
            <>
              <ul className="filter-values">
                {options.map(({ value, text }) => (
                  <li key={value}>
                    <button type="button" onClick={() => onChoose(value)}>
                      {text}
                    </button>
                  </li>
                ))}
              </ul>
              {pageInfo.hasNextPage ? (
                <p className="muted">There are more. Type a name to find it.</p>
              ) : (
                !options.length && <p className="muted">Nothing matches.</p>
              )}
            </>
          );
        }}
      </Panel>
    </>
  );
}

/** The way on from a list that its filters have emptied or broken. */
export function ClearFilters({ params }: { params: string[] }) {
  const [search, setSearch] = useSearchParams();
  if (!params.some((name) => search.has(name))) return null;
  const rest = [...search].filter(([name]) => !params.includes(name));
  return (
    <Button variant="link" onClick={() => setSearch(rest)}>
      Clear filters
    </Button>
  );
}

export function ownerOf(value: string): OwnerInput | null {
  if (!value) return null;
  const kind = value.startsWith("GROUP:") ? "GROUP" : "USER";
  return { kind, name: value.replace(/^(GROUP|USER):/, "") };
}
