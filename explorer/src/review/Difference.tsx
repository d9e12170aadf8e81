import "./review.css";

import { Download } from "lucide-react";
import { type ReactNode, useState } from "react";

import { labelOf } from "../search/facets";
import { Button } from "../ui/Button";
import { downloadCsv } from "../ui/csv";
import { counted } from "../ui/format";
import { Notice } from "../ui/Notice";
import { type Heading, Table } from "../ui/Table";

const ROWS_AT_ONCE = 50;

/** What a bulk edit or an import changes. */
export interface EditReport {
  applied: boolean;
  changes: { subject: string; field: string; removed: string[]; added: string[] }[];
  problems: { place: string; message: string }[];
  notes: string[];
  unchangedCount: number;
}

export function Difference({ report }: { report: EditReport }) {
  const { applied, changes, problems, notes, unchangedCount } = report;
  function download() {
    downloadCsv("difference", [
      ["subject", "field", "removed", "added", "problem"],
      ...problems.map(({ place, message }) => [place, "", "", "", message]),
      ...changes.map((it) => [
        it.subject,
        it.field,
        it.removed.join("\n"),
        it.added.join("\n"),
        "",
      ]),
    ]);
  }
  return (
    <>
      <div className="wrap">
        <strong className="grow">
          {counted(changes.length, "change")} {applied ? "made" : "to make"},{" "}
          {counted(problems.length, "problem")}
          {unchangedCount > 0 && `, ${unchangedCount.toLocaleString("en")} already as asked`}
        </strong>
        {changes.length + problems.length > 0 && (
          <Button icon={Download} variant="quiet" onClick={download}>
            CSV
          </Button>
        )}
      </div>
      {notes.length > 0 && (
        <Notice>
          {notes.map((note, at) => (
            <p key={at}>{note}</p>
          ))}
        </Notice>
      )}
      <Rows label="Problems" headings={["Where", "Problem"]} rows={problems}>
        {({ place, message }) => (
          <>
            <th scope="row">{place}</th>
            <td className="refused">{message}</td>
          </>
        )}
      </Rows>
      <Rows label="Difference" headings={["What", "Field", "Removed", "Added"]} rows={changes}>
        {({ subject, field, removed, added }) => (
          <>
            <th scope="row">{subject}</th>
            <td className="muted">{field}</td>
            <td>
              {removed.map((value, at) => (
                <del key={at}>{inWords(field, value)}</del>
              ))}
            </td>
            <td>
              {added.map((value, at) => (
                <ins key={at}>{inWords(field, value)}</ins>
              ))}
            </td>
          </>
        )}
      </Rows>
    </>
  );
}

function inWords(field: string, value: string): string {
  if (field !== "owners" && field !== "stewards") return value;
  return labelOf(
    "OWNER",
    value.replace(/^(user|group):/, (kind) => kind.toUpperCase()),
  );
}

interface RowsProps<Row> {
  label: string;
  headings: Heading[];
  rows: Row[];
  children: (row: Row) => ReactNode;
}

function Rows<Row>({ label, headings, rows, children }: RowsProps<Row>) {
  const [count, setCount] = useState(ROWS_AT_ONCE);
  if (!rows.length) return null;
  return (
    <>
      <Table className="difference" aria-label={label} headings={headings}>
        {rows.slice(0, count).map((row, at) => (
          <tr key={at}>{children(row)}</tr>
        ))}
      </Table>
      {rows.length > count && (
        <div>
          <Button onClick={() => setCount(count * 4)}>
            Show more of the other {(rows.length - count).toLocaleString("en")}
          </Button>
        </div>
      )}
    </>
  );
}
