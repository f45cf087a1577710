import { afterAll } from "vitest";
import { realClock } from "../../../src/host/clock.ts";
import { MemoryKeyValues } from "../../../src/metadata/shared/memory-key-values.ts";
import { keyValueContract } from "./contract.ts";

const memory = new MemoryKeyValues(realClock);
afterAll(() => memory.close());
keyValueContract(async () => memory.connect());
