import "./quality.css";

import { Play } from "lucide-react";

import { narrow } from "../api/narrow";
import { useAction } from "../api/useAction";
import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import { useRefusals } from "../entity/useRefusals";
import { graphql } from "../generated";
import type { ProfileQuery } from "../generated/graphql";
import { Incomplete } from "../ui/Absent";
import { Button } from "../ui/Button";
import { ActionError, Empty, Notice } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Ago } from "../ui/Time";
import { useUrlState } from "../ui/useUrlState";
import { ProfileColumns } from "./ProfileColumns";
import { extentOf, isWhole, ProfileHistory } from "./ProfileHistory";

const PROFILES = graphql(`
  query Profiles($urn: String!, $after: String) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        profileSchedule {
          schedule
          nextRunAt
        }
        profiles(first: 10, after: $after) {
          nodes {
            ...ProfileRun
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

const PROFILE = graphql(`
  query Profile($urn: String!, $id: ID) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        profile(id: $id) {
          ...ProfileRun
          columns {
            ...Figures
          }
        }
      }
    }
  }
`);

const RUN = graphql(`
  mutation RunProfile($urn: String!) {
    runProfile(input: { ref: { urn: $urn } }) {
      __typename
    }
  }
`);

const tableOf = (data: ProfileQuery) => narrow(data.entity, "Table");

export function Profile({ urn }: { urn: string }) {
  const [chosen, choose] = useUrlState("profile");
  const history = usePages(PROFILES, { urn }, ({ entity }) => narrow(entity, "Table")?.profiles, {
    isUnfinished: ({ status }) => status === "RUNNING",
    isLive: true,
  });
  const latest = history.nodes.find(({ status }) => status === "COMPLETED")?.id;
  // By its id, so that the figures follow the history when a profile completes.
  const query = useGraph(
    PROFILE,
    { urn, id: chosen || latest },
    { enabled: !!history.data || !history.loading, keepPrevious: true },
  );
  const run = useAction(RUN);
  const [newest] = history.nodes;
  const isRunning = newest?.status === "RUNNING";
  const schedule = narrow(history.data?.entity, "Table")?.profileSchedule;
  const toolbar = (
    <>
      <Button
        variant="primary"
        icon={Play}
        disabled={run.running || isRunning}
        disabledReason={useRefusals(urn)("EDIT_QUALITY")}
        onClick={async () => (await run.run({ urn })) && chosen && choose("")}
      >
        Profile now
      </Button>
      {chosen && chosen !== latest && <Button onClick={() => choose("")}>Show the latest</Button>}
      <span className="muted" role="status">
        {isRunning && "Profiling…"}
      </span>
      {schedule && (
        <span className="muted">
          Scheduled: <code>{schedule.schedule}</code> UTC
          {schedule.nextRunAt && (
            <>
              , next <Ago at={schedule.nextRunAt} />
            </>
          )}
        </span>
      )}
    </>
  );
  const shown = query.data && tableOf(query.data)?.profile;
  return (
    <div className="stack">
      <Panel query={query} what="profile" select={tableOf} toolbar={toolbar} refreshesPage>
        {({ profile }) => (
          <>
            <ActionError error={run.error} />
            {newest?.message && (
              <Notice tone="warning">The last profile failed. {newest.message}</Notice>
            )}
            {!profile && !query.errors.length && (
              <Empty
                title={
                  chosen
                    ? "That profile is gone, or you may not see it"
                    : "This table has no profile that you may see"
                }
              />
            )}
            {profile?.status === "COMPLETED" && (
              <p className="muted">
                {!isWhole(profile) && <Incomplete />}{" "}
                {profile.id !== latest && latest && <span className="badge">Earlier profile</span>}{" "}
                {extentOf(profile)}, read as {profile.ranAs}{" "}
                {profile.endedAt && <Ago at={profile.endedAt} />}.
              </p>
            )}
            {profile?.status === "COMPLETED" && profile.columns && (
              <ProfileColumns
                urn={urn}
                latest={latest}
                rows={profile.rowCount ?? 0}
                columns={profile.columns}
              />
            )}
            {profile && profile.status !== "COMPLETED" && (
              <Empty title="That profile has no figures">{profile.message}</Empty>
            )}
          </>
        )}
      </Panel>
      <Panel
        query={history}
        what="earlier profiles"
        select={({ entity }) => narrow(entity, "Table")?.profiles}
        bare
      >
        {() => newest && <ProfileHistory pages={history} shownId={shown?.id} onChoose={choose} />}
      </Panel>
    </div>
  );
}
