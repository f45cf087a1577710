// Use it through `npm run bench`.
import { runBundled } from "../scripts/run-bundled.js";

await runBundled(new URL("main.ts", import.meta.url), "bench");
