import Fastify from "fastify";
import mercurius from "mercurius";

import { columnsOf, resolvers, typeDefs, typeOfEntity } from "./graph.js";

const columns = {
  loader: async (queries) => columnsOf(queries.map((query) => query.obj)),
  opts: { cache: false },
};
await Fastify()
  .register(mercurius, {
    schema: typeDefs,
    resolvers: { ...resolvers, Entity: { resolveType: typeOfEntity } },
    loaders: { Table: { columns } },
    jit: 1,
  })
  .listen({ host: "127.0.0.1", port: Number(process.env.PORT) });
