import { BellOff, Send } from "lucide-react";
import { useState } from "react";

import { useAction } from "../api/useAction";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { AdminChannelsQuery } from "../generated/graphql";
import { Button } from "../ui/Button";
import { counted, sentence } from "../ui/format";
import { ActionError, Empty } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { type Outcome, TestOutcome } from "./TestOutcome";

const CHANNELS = graphql(`
  query AdminChannels {
    channels {
      name
      format
      events
      user
      lastAlert {
        queuedAt
        state
        attempts
        problem
      }
    }
  }
`);
const TEST = graphql(`
  mutation TestChannel($name: String!) {
    testChannel(input: { name: $name }) {
      delivered
      problems
    }
  }
`);

type Channel = NonNullable<AdminChannelsQuery["channels"]>[number];

const FORMATS = { JSON: "JSON webhook", SLACK: "Slack", TEAMS: "Teams", EMAIL: "Mail" };
const DELIVERIES = {
  PENDING: { tone: "warning", text: "Being sent" },
  DELIVERED: { tone: "success", text: "Delivered" },
  FAILED: { tone: "danger", text: "Given up" },
};
const EXAMPLE = `[webhooks.data-alerts]
url = "https://hooks.slack.com/services/…"
format = "slack"
events = ["QUALITY_FAILED", "JOB_FAILED"]
user = "alerts"
groups = ["analytics"]`;

export function Channels() {
  const query = useGraph(CHANNELS, {}, { isLive: true });
  return (
    <Panel
      query={query}
      what="channels"
      select={(data) => data.channels}
      toolbar={<p className="muted">Channels are set in the config file.</p>}
    >
      {(channels) =>
        channels.length ? (
          <Table
            className="channels"
            headings={["Channel", "Events", "Sees as", "Last alert", "Test"]}
          >
            {channels.map((channel) => (
              <ChannelRow key={channel.name} channel={channel} />
            ))}
          </Table>
        ) : (
          <Empty icon={BellOff} title="No channel is set up">
            <div className="stack tight">
              <p>
                A channel sends failures and other events to Slack, Teams, mail or a webhook. Add a
                section like this to the config file, and restart the server:
              </p>
              <pre>{EXAMPLE}</pre>
              <p>It is sent only what that user would see.</p>
            </div>
          </Empty>
        )
      }
    </Panel>
  );
}

function ChannelRow({ channel: { name, format, events, user, lastAlert } }: { channel: Channel }) {
  const test = useAction(TEST);
  const [outcome, setOutcome] = useState<Outcome>();
  async function send() {
    setOutcome(undefined);
    const done = (await test.run({ name }))?.testChannel;
    if (!done) return;
    setOutcome({
      tone: !done.delivered ? "danger" : done.problems.length ? "warning" : "success",
      title: done.delivered ? "Delivered" : "Not delivered",
      detail: done.problems.join(" "),
      at: new Date().toISOString(),
    });
  }
  return (
    <tr>
      <th scope="row">
        {name}
        <div className="muted small aside">{FORMATS[format]}</div>
      </th>
      <td>{events.map(sentence).join(", ") || <span className="muted">Only notices</span>}</td>
      <td>{user}</td>
      <td>
        {lastAlert ? (
          <div className="wrap">
            <span className={`badge ${DELIVERIES[lastAlert.state].tone}`}>
              {DELIVERIES[lastAlert.state].text}
            </span>
            <Ago at={lastAlert.queuedAt} />
            {lastAlert.state !== "DELIVERED" && lastAlert.problem && (
              <span className="muted">
                After {counted(lastAlert.attempts, "attempt")}: {lastAlert.problem}
              </span>
            )}
          </div>
        ) : (
          <span className="muted">None yet</span>
        )}
      </td>
      <td>
        <div className="stack tight">
          <Button icon={Send} disabled={test.running} onClick={() => void send()}>
            {test.running ? "Sending…" : "Send a test"}
          </Button>
          <ActionError error={test.error} />
          {outcome && <TestOutcome outcome={outcome} />}
        </div>
      </td>
    </tr>
  );
}
