import type { Pages } from "../api/usePages";
import { graphql } from "../generated";
import type { ProfileRunFragment } from "../generated/graphql";
import { Button } from "../ui/Button";
import { counted, utc } from "../ui/format";
import { More } from "../ui/More";
import { Bars } from "../ui/SmallCharts";
import { Table } from "../ui/Table";
import { Status } from "./Status";

graphql(`
  fragment ProfileRun on TableProfile {
    id
    status
    message
    trigger
    startedAt
    endedAt
    ranAs
    rowCount
    samplePercent
    truncated
    firstRows
  }
`);

export function isWhole({ truncated, samplePercent }: ProfileRunFragment): boolean {
  return !truncated && (samplePercent ?? 100) === 100;
}

export function extentOf(profile: ProfileRunFragment): string {
  const rows = counted(profile.rowCount ?? 0, "row");
  if (isWhole(profile)) return `The whole table: ${rows}`;
  return profile.truncated && profile.firstRows
    ? `The first ${rows}`
    : `A random sample of ${rows}`;
}

interface Props {
  pages: Pages<unknown, ProfileRunFragment>;
  shownId: string | undefined;
  onChoose: (id: string) => void;
}

export function ProfileHistory({ pages, shownId, onChoose }: Props) {
  // A sample's rows say nothing of the table's size.
  const whole = pages.nodes.filter((each) => each.status === "COMPLETED" && isWhole(each));
  const sizes = whole.reverse().map(({ rowCount, startedAt }) => ({
    value: rowCount,
    text: `${utc(startedAt)}: ${counted(rowCount ?? 0, "row")}`,
  }));
  return (
    <section className="stack tight">
      <h2>History of profiles</h2>
      {sizes.length > 1 && (
        <div>
          <Bars name="The table's rows over time" bars={sizes} />
          <span className="muted">
            From {sizes[0]?.value?.toLocaleString("en")} to{" "}
            {counted(sizes.at(-1)?.value ?? 0, "row")}, over {sizes.length} profiles of the whole
            table
          </span>
        </div>
      )}
      <Table
        aria-label="Profiles"
        headings={["Started", "Measured", "Read as", { text: "Figures", look: "hidden" }]}
      >
        {pages.nodes.map((each) => (
          <tr key={each.id}>
            <th scope="row">{utc(each.startedAt)}</th>
            <td>
              {each.status === "COMPLETED" ? (
                extentOf(each).replace("The whole table:", "All")
              ) : (
                <>
                  <Status status={each.status} />{" "}
                  <span className="muted small">{each.message}</span>
                </>
              )}
            </td>
            <td>
              {each.ranAs}
              {each.trigger === "SCHEDULE" && <span className="muted">, on schedule</span>}
            </td>
            <td className="number">
              {each.status === "COMPLETED" && (
                <Button
                  variant="link"
                  disabled={each.id === shownId}
                  onClick={({ currentTarget }) => {
                    onChoose(each.id);
                    currentTarget.closest("[role=tabpanel]")?.firstElementChild?.scrollIntoView();
                  }}
                >
                  {each.id === shownId ? "Shown above" : "Show"}
                </Button>
              )}
            </td>
          </tr>
        ))}
      </Table>
      <More pages={pages} />
    </section>
  );
}
