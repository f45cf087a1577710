import { WriteTxnMarkers } from "../protocol/messages/write-txn-markers.ts";
import { writeMarkers } from "../transactions/marker-writing.ts";
import { serve } from "./handler.ts";

/** It comes from another broker's coordinator, or from an operator who aborts a hung transaction (KIP-664). */
export const writeTxnMarkers = serve(WriteTxnMarkers, writeMarkers);
