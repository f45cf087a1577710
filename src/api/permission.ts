// What a handler says of who may use it. No handler compiles without one.
import { CLUSTER_NAME } from "../protocol/acls.ts";
import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import type { Refusal } from "../protocol/errors.ts";
import { type Access, check, type Right } from "../security/acl/access.ts";

/** Gives the name of the resource, or null if this request does not need the right. */
type Naming<A extends Api> = { name(request: RequestOf<A>, version: number): string | null }["name"];

/** The handler starts only if the client has each of these rights, which are checked in order. */
interface Demanded<A extends Api> {
  readonly requires: { readonly [Needed in Right]?: Naming<A> };
  refuse(refusal: Refusal, request: RequestOf<A>, version: number): ResponseOf<A>;
}

/** The handler judges item by item. These are the rights that its `Access` can be asked about. */
interface Judged<R extends Right> {
  readonly judges: readonly [R, ...R[]];
}

export const ANYONE = { isOpen: true } as const;

export type Permission<A extends Api, R extends Right> =
  | typeof ANYONE
  | (Demanded<A> & Partial<Judged<R>>)
  | (Judged<R> & { readonly requires?: undefined });

type OperationIn<R> = R extends `${infer Operation} cluster` ? Operation : never;

export function onCluster<A extends Api>(operation: OperationIn<Right>, refuse: Demanded<A>["refuse"]): Demanded<A> {
  return { requires: { [`${operation} cluster`]: () => CLUSTER_NAME }, refuse };
}

/** Gives the response to a request that must not start. */
export type Gate<A extends Api> = (request: RequestOf<A>, version: number, access: Access) => ResponseOf<A> | undefined;

export function gateOf<A extends Api>(permission: Permission<A, Right>): Gate<A> | undefined {
  if (!("refuse" in permission)) return undefined;
  const needs = Object.entries(permission.requires) as [Right, Naming<A>][];
  return (request, version, access) => {
    for (const [right, nameIn] of needs) {
      const name = nameIn(request, version);
      const refusal = name === null ? undefined : check(access, right, name);
      if (refusal !== undefined) return permission.refuse(refusal, request, version);
    }
    return undefined;
  };
}
