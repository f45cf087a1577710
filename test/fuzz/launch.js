// Use it through `npm run fuzz`.
import { runBundled } from "../../scripts/run-bundled.js";

await runBundled(new URL("main.ts", import.meta.url), "fuzz");
