import { ReportBroker } from "../../protocol/private/reports.ts";
import { serve } from "../handler.ts";
import { directoryUses } from "../observer/logs.ts";
import { onCluster } from "../permission.ts";

const OFFLINE = { isOnline: false, refusesWrites: true, damagedLogs: 0, logBytes: 0, totalBytes: -1, usableBytes: -1 };

export const reportBroker = serve(
  ReportBroker,
  onCluster("describe", ({ error }) => ({ error, startedAtMs: -1, directories: [], samples: [] })),
  async ({ samplesAfterMs }, services) => {
    const { observer, replicas } = services;
    const online = (await directoryUses(services)).flatMap(({ store: { path, health }, logBytes, damagedLogs }) => {
      const space = health.space();
      if (space === undefined || health.offline) return [];
      const refusesWrites = !health.takesRecords;
      const { totalBytes, freeBytes: usableBytes } = space;
      return { path, isOnline: true, refusesWrites, damagedLogs, logBytes, totalBytes, usableBytes };
    });
    return {
      startedAtMs: observer.startedAtMs,
      directories: [...online, ...replicas.stores.offlinePaths().map((path) => ({ ...OFFLINE, path }))],
      samples: observer.samples.after(samplesAfterMs),
    };
  },
);
