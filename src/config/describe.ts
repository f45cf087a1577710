import { type Candidate, candidatesFor, type Layers, Source, topicDefaultText } from "./layers.ts";
import { documentationOf, type SettingTexts } from "./setting.ts";
import { TOPIC_SETTINGS } from "./topic-settings.ts";
import type { ValueKind } from "./value-types.ts";

/** A setting as clients are told of it. */
export interface Description {
  readonly name: string;
  readonly value: string | null;
  readonly source: Source;
  readonly readOnly: boolean;
  readonly isSensitive: boolean;
  /** Every place that gives it a value, the winner first. */
  readonly synonyms: readonly { readonly name: string; readonly value: string | null; readonly source: Source }[];
  /** Undefined for a name that is not known. */
  readonly kind: ValueKind | undefined;
  readonly documentation: string | null;
}

export function describeTopic(layers: Layers, overrides: SettingTexts): Description[] {
  return [...TOPIC_SETTINGS].flatMap(([name, row]) => {
    const override = overrides.get(name);
    if (row.internal && override === undefined) return [];
    const value = row.type.spell(override ?? topicDefaultText(layers, row)!);
    const synonyms: Candidate[] = row.broker === undefined ? [] : candidatesFor(layers, row.broker);
    if (override !== undefined) synonyms.unshift({ name, value, source: Source.TOPIC });
    return {
      name,
      value,
      source: synonyms[0]?.source ?? Source.DEFAULT,
      readOnly: false,
      isSensitive: false,
      synonyms,
      kind: row.type.kind,
      documentation: documentationOf(row),
    };
  });
}
