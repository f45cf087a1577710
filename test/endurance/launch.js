// Use it through `npm run endure`.
import { runBundled } from "../../scripts/run-bundled.js";

await runBundled(new URL("main.ts", import.meta.url), "endure");
