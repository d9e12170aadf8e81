import { useAction } from "../api/useAction";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { ActionError } from "../ui/Notice";
import { announce, undoBy } from "../ui/Toast";

const REPORT = graphql(`
  mutation ReportSearch($text: String!) {
    reportSearch(input: { text: $text })
  }
`);
const WITHDRAW = graphql(`
  mutation WithdrawSearchReport($text: String!) {
    withdrawSearchReport(input: { text: $text })
  }
`);

/** The only way in which a search's words are stored. */
export function ReportSearch({ text }: { text: string }) {
  const report = useAction(REPORT);
  async function send() {
    if (await report.run({ text }))
      announce("The stewards can see these words.", undoBy(WITHDRAW, { text }));
  }
  return (
    <div className="stack tight report-search">
      <Button onClick={() => void send()} disabled={report.running}>
        Tell the stewards
      </Button>
      <span className="small">
        They will see the words that you searched for, and not your name.
      </span>
      <ActionError error={report.error} />
    </div>
  );
}
