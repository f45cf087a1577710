import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "default",
          // Transforming the source is most of a short run.
          experimental: { fsModuleCache: true },
          include: ["test/**/*.test.ts"],
          exclude: ["test/interop/**", "test/outside/**"],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: "interop",
          // The client's suite runs in both projects: there against Tailrace, and here against Kafka.
          include: ["test/interop/**/*.test.ts", "test/client/**/*.test.ts"],
          globalSetup: "test/client/rig/shared-kafka.ts",
          testTimeout: 180_000,
          hookTimeout: 600_000,
          fileParallelism: false,
        },
      },
      {
        test: {
          name: "outside",
          include: ["test/outside/**/*.test.ts"],
          testTimeout: 300_000,
          hookTimeout: 600_000,
          fileParallelism: false,
        },
      },
    ],
  },
});
