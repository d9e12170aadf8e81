import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const gateway = process.env.LAKEGRAPH_URL ?? "http://127.0.0.1:8000";

export default defineConfig({
  // Every page is one step below the root, so a proxy may serve the gateway under any prefix.
  base: "./",
  plugins: [react()],
  build: {
    outDir: "../gateway/static",
    emptyOutDir: true,
    rolldownOptions: {
      input: ["index.html", "graphiql.html"],
      // GraphiQL has hints for the React compiler, which mean nothing in a bundle.
      checks: { moduleLevelDirective: false },
    },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
  },
  server: { proxy: { "^/graphql$": gateway, "/explorer.json": gateway, "/api/": gateway } },
});
