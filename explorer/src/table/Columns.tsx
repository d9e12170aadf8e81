import { ChevronRight, Pencil } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "react-router";

import { narrow } from "../api/narrow";
import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { Description } from "../entity/Description";
import { Tags, Terms } from "../entity/Labels";
import { OwnerChips } from "../entity/OwnerLink";
import { Owners } from "../entity/Owners";
import { Properties } from "../entity/Properties";
import { useAbout } from "../entity/useAbout";
import { graphql } from "../generated";
import type { ColumnRowFragment, ColumnsQuery } from "../generated/graphql";
import { definitionPath } from "../stewardship/paths";
import { Button } from "../ui/Button";
import { FilterBox, useFilter } from "../ui/FilterBox";
import { Markdown } from "../ui/Markdown";
import { More } from "../ui/More";
import { Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { useUrlState } from "../ui/useUrlState";

graphql(`
  fragment ColumnRow on Column {
    urn
    name
    path
    dataType
    isNullable
    description
    tags {
      name
    }
    glossaryTerms {
      id
      name
    }
    owners {
      kind
      name
    }
    fields {
      urn
    }
  }
`);

// Two levels come at once. A row type may go to any depth, so the rest are loaded when opened.
const COLUMNS = graphql(`
  query Columns($urn: String!, $after: String) {
    entity(ref: { urn: $urn }) {
      ... on Dataset {
        columns(first: 300, after: $after) {
          totalCount
          nodes {
            ...ColumnRow
            members: fields {
              ...ColumnRow
            }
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

const FIELDS = graphql(`
  query Fields($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Column {
        fields {
          ...ColumnRow
        }
      }
    }
  }
`);

type Column = ColumnRowFragment & { members?: ColumnRowFragment[] };

export function useColumns(urn: string, enabled = true) {
  return usePages(COLUMNS, { urn }, columnsOf, { enabled, isShared: true });
}

function columnsOf({ entity }: ColumnsQuery) {
  return entity && "columns" in entity ? entity.columns : null;
}

export function Columns({ urn }: { urn: string }) {
  const pages = useColumns(urn);
  const filter = useFilter().toLowerCase();
  const matches = (column: Column): boolean =>
    `${column.name} ${column.dataType} ${column.description ?? ""}`
      .toLowerCase()
      .includes(filter) || !!column.members?.some(matches);
  const shown = pages.nodes.filter(matches);
  const total = pages.data && columnsOf(pages.data)?.totalCount;

  // A filter is of all the columns, and a linked one may be on any page.
  const [linked] = useUrlState("field");
  const loadRest =
    (filter || linked) && !pages.loading && !pages.moreError ? pages.loadMore : undefined;
  useEffect(() => loadRest?.(), [loadRest]);

  return (
    <>
      <Panel
        query={pages}
        what="columns"
        refreshesPage
        select={columnsOf}
        toolbar={
          <>
            <h2>Columns {typeof total === "number" && <span className="count">{total}</span>}</h2>
            <FilterBox label="Filter columns" />
          </>
        }
      >
        {() =>
          shown.length ? (
            <Table
              className="columns"
              aria-label="Columns"
              headings={["Name", "Type", "Description", { text: "Edit", look: "hidden" }]}
            >
              {shown.map((column) => (
                <Rows key={column.urn} column={column} depth={0} />
              ))}
            </Table>
          ) : (
            !pages.loadMore && (
              <Empty title={filter ? "No column matches" : "No columns that you may see"} />
            )
          )
        }
      </Panel>
      <More pages={pages} />
    </>
  );
}

function Rows({ column, depth }: { column: Column; depth: number }) {
  const [chosen, choose] = useUrlState("field");
  const isChosen = chosen === column.path;
  const [isOpen, setIsOpen] = useState(depth === 0 || chosen.startsWith(`${column.path}.`));
  const hasFields = column.fields.length > 0;
  const deeper = useGraph(
    FIELDS,
    { urn: column.urn },
    { enabled: hasFields && isOpen && !column.members },
  );
  const members = column.members ?? narrow(deeper.data?.entity, "Column")?.fields;
  const row = useRef<HTMLTableRowElement>(null);
  useEffect(() => {
    if (isChosen) row.current?.scrollIntoView({ block: "nearest" });
  }, [isChosen]);
  return (
    <>
      <tr ref={row} className={isChosen ? "chosen" : undefined}>
        <th scope="row">
          <div style={{ paddingLeft: depth * 18 }}>
            {column.name}
            {hasFields && (
              <Button
                variant="quiet"
                icon={ChevronRight}
                label={`Fields of ${column.path}`}
                aria-expanded={isOpen}
                onClick={() => setIsOpen(!isOpen)}
              />
            )}
          </div>
        </th>
        <td className="mono muted truncate" title={column.dataType ?? undefined}>
          {column.dataType}
          {column.isNullable === false && " not null"}
        </td>
        <td>
          <div className="wrap">
            {column.description && <Markdown>{column.description}</Markdown>}
            {column.tags?.map(({ name }) => (
              <span key={name} className="badge">
                {name}
              </span>
            ))}
            {column.glossaryTerms?.map(({ id, name }) => (
              <Link key={id} to={definitionPath("term", id)} className="badge info">
                {name}
              </Link>
            ))}
            {!!column.owners?.length && <OwnerChips owners={column.owners} />}
          </div>
        </td>
        <td>
          <Button
            variant="quiet"
            icon={Pencil}
            label={`Details of ${column.path}`}
            aria-expanded={isChosen}
            onClick={() => choose(isChosen ? "" : column.path)}
          />
        </td>
      </tr>
      {isChosen && (
        <tr className="chosen">
          <td colSpan={4}>
            <Details urn={column.urn} />
          </td>
        </tr>
      )}
      {isOpen &&
        members?.map((member) => <Rows key={member.urn} column={member} depth={depth + 1} />)}
      {isOpen && hasFields && (!members || deeper.errors.length > 0) && (
        <tr>
          <td colSpan={4}>
            <Panel query={deeper} what="fields" select={(data) => data.entity} bare>
              {() => null}
            </Panel>
          </td>
        </tr>
      )}
    </>
  );
}

function Details({ urn }: { urn: string }) {
  return (
    <Panel query={useAbout(urn)} what="the column" select={(data) => data.entity} bare>
      {(entity) => (
        <div className="column-details">
          <Description entity={entity} />
          <Tags entity={entity} />
          <Terms entity={entity} />
          <Owners entity={entity} />
          <Properties entity={entity} />
        </div>
      )}
    </Panel>
  );
}
