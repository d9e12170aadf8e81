import { ApolloServer } from "@apollo/server";
import { startStandaloneServer } from "@apollo/server/standalone";
import DataLoader from "dataloader";

import { columnsOf, resolvers, typeDefs, typeOfEntity } from "./graph.js";

const server = new ApolloServer({
  typeDefs,
  resolvers: {
    ...resolvers,
    Entity: { __resolveType: typeOfEntity },
    Table: { ...resolvers.Table, columns: (table, _, context) => context.columns.load(table) },
  },
});
await startStandaloneServer(server, {
  listen: { host: "127.0.0.1", port: Number(process.env.PORT) },
  context: async () => ({ columns: new DataLoader(async (tables) => columnsOf(tables)) }),
});
