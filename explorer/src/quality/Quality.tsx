import "./quality.css";

import { Pencil, Play } from "lucide-react";

import { errorAt } from "../api/client";
import { narrow } from "../api/narrow";
import { useAction } from "../api/useAction";
import { usePages } from "../api/usePages";
import { useRefusals } from "../entity/useRefusals";
import { graphql } from "../generated";
import type { ConfigFragment, QualityQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { More } from "../ui/More";
import { ActionError } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Ago } from "../ui/Time";
import { useEdit } from "../ui/useEdit";
import { describe } from "./checks";
import { draftOf } from "./drafts";
import { RuleEditor } from "./RuleEditor";
import { Runs } from "./Runs";
import { SummaryBadge } from "./Status";

const QUALITY = graphql(`
  query Quality($urn: String!, $after: String) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        qualitySummary {
          ...Summary
        }
        qualityConfig {
          ...Config
        }
        qualityRuns(first: 10, after: $after) {
          nodes {
            ...QualityRun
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

const RUN = graphql(`
  mutation RunRules($urn: String!) {
    runQualityRules(input: { ref: { urn: $urn } }) {
      __typename
    }
  }
`);

const tableOf = (data: QualityQuery) => narrow(data.entity, "Table");

export function Quality({ urn }: { urn: string }) {
  const pages = usePages(QUALITY, { urn }, (data) => tableOf(data)?.qualityRuns, {
    isUnfinished: ({ status }) => status === "RUNNING",
    isLive: true,
  });

  const run = useAction(RUN);
  const table = pages.data && tableOf(pages.data);
  const hasConfig = !!table && !errorAt(pages.errors, "qualityConfig");
  const notAllowed = useRefusals(urn)("EDIT_QUALITY");
  const refusal = notAllowed ?? (hasConfig ? undefined : "The rules have not been loaded.");

  const edit = useEdit(`rules ${urn}`, draftOf(table?.qualityConfig));

  if (edit.isOpen && table && !refusal) {
    return <RuleEditor urn={urn} edit={edit} version={table.qualityConfig?.version ?? 0} />;
  }
  const summary = table?.qualitySummary;
  const toolbar = (
    <>
      <Button
        variant="primary"
        icon={Play}
        disabled={run.running}
        disabledReason={
          refusal ?? (table?.qualityConfig?.rules.length ? undefined : "There are no rules to run.")
        }
        onClick={() => void run.run({ urn })}
      >
        Run now
      </Button>
      <Button icon={Pencil} disabledReason={refusal} onClick={edit.open}>
        Edit rules
      </Button>
      {summary && (
        <span role="status">
          <SummaryBadge summary={summary} />
        </span>
      )}
      {summary?.lastRunAt && (
        <span className="muted">
          Last run <Ago at={summary.lastRunAt} />
        </span>
      )}
    </>
  );
  return (
    <Panel query={pages} what="quality results" select={tableOf} toolbar={toolbar}>
      {({ qualityConfig, qualityRuns }) => (
        <>
          <ActionError error={run.error} />
          <div className="quality">
            {hasConfig && <Rules config={qualityConfig} />}
            {qualityRuns && (
              <section className="stack tight" aria-label="Runs">
                <h2>Runs</h2>
                <Runs runs={pages.nodes} mayCount={!notAllowed} />
                <More pages={pages} />
              </section>
            )}
          </div>
        </>
      )}
    </Panel>
  );
}

function Rules({ config }: { config: ConfigFragment | null }) {
  return (
    <section className="stack tight" aria-label="Rules">
      <div className="row">
        <h2>Rules</h2>
        {config?.schedule && (
          <span className="muted push">
            {config.enabled ? "Scheduled" : "Paused"}: <code>{config.schedule}</code> UTC
          </span>
        )}
      </div>
      {config?.rules.length ? (
        <ul className="rules">
          {config.rules.map((rule) => (
            <li key={rule.name}>
              <div className="row">
                <span className="grow">{rule.name}</span>
                {rule.severity === "WARNING" && <span className="badge">Warns only</span>}
              </div>
              <div className="muted">{describe(rule)}</div>
            </li>
          ))}
        </ul>
      ) : (
        <p className="muted">
          {config?.version
            ? "This table has no rules that you may see."
            : "This table has no rules yet."}
        </p>
      )}
    </section>
  );
}
