/** The connections, and how far each has come on its way into the tree. */

import { useGraph } from "../../api/useGraph";
import { useSteps } from "../../api/useSteps";
import { graphql } from "../../generated";
import type { ConnectionsQuery, ConnectorsQuery } from "../../generated/graphql";
import { reloadTree } from "../../tree/useRows";

const CONNECTORS = graphql(`
  query Connectors {
    connectionProviders {
      kind
      title
      role
      settingsSchema
      missingExtra
      tableFormats
      bindableInto
    }
  }
`);
const CONNECTIONS = graphql(`
  query Connections {
    connectionProfiles {
      name
      kind
      origin
      settings
      secretKeys
      version
      engine {
        name
        isFederated
        bindings {
          registration {
            name
          }
        }
      }
      catalogs {
        name
        tableFormat
        takesGrants
        grants {
          users
          roles
          groups
          tables
          hideColumns
        }
        bindings {
          engine {
            name
          }
          nameInEngine
          mode
          workspaces
        }
      }
    }
    syncs {
      ...Synced
    }
  }
`);

export type Connector = NonNullable<ConnectorsQuery["connectionProviders"]>[number];
export type Connection = NonNullable<ConnectionsQuery["connectionProfiles"]>[number];
export type Registration = Connection["catalogs"][number];
export type Binding = Registration["bindings"][number];
export type Sync = NonNullable<ConnectionsQuery["syncs"]>[number];

export const useConnectors = () => useGraph(CONNECTORS, {}, { isShared: true });
export const useConnections = () => useGraph(CONNECTIONS, {}, { isLive: true });

/** For a change that may add to the tree, or take from it. */
export const useSetupSteps = () => useSteps(reloadTree);

export function connectionPath(name: string): string {
  return `/admin?${new URLSearchParams({ connection: name })}`;
}

export function targetOf(catalog: Registration, workspace: string): Binding | undefined {
  return catalog.bindings.find((binding) => binding.workspaces.includes(workspace));
}

/** Whether any workspace has it. */
export function isUsed({ bindings }: Registration): boolean {
  return bindings.some(({ workspaces }) => workspaces.length);
}

/** Whether the gateway's own grants decide, for whoever uses its direct engine. */
export function hasGrants(catalog: Registration): boolean {
  return catalog.takesGrants !== false && catalog.bindings.some(({ mode }) => mode === "NATIVE");
}

export function syncsOf({ engine, catalogs }: Connection, syncs: Sync[]): Sync[] {
  return syncs.filter(({ subject, name }) =>
    subject === "ENGINE"
      ? name === engine?.name
      : subject === "CATALOG" && catalogs.some((catalog) => catalog.name === name),
  );
}

/** The first step that is still to be taken. */
export function nextStep(connection: Connection): "engine" | "access" | undefined {
  if (connection.origin === "CONFIG_FILE") return undefined;
  const served = connection.catalogs.filter(({ bindings }) => bindings.length);
  if (!served.length) return connection.engine?.bindings.length ? undefined : "engine";
  if (!served.some(isUsed)) return "engine";
  const isClosed = (catalog: Registration) =>
    hasGrants(catalog) &&
    !catalog.grants.length &&
    catalog.bindings.every(({ mode, workspaces }) => mode === "NATIVE" || !workspaces.length);
  return served.some(isClosed) ? "access" : undefined;
}
