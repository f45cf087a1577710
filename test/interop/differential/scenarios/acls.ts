// With an authorizer, these APIs are compared in test/interop/acl.
import { creationOf, numberedFilter } from "../../../../src/protocol/acls.ts";
import { CreateAcls } from "../../../../src/protocol/messages/create-acls.ts";
import { DeleteAcls } from "../../../../src/protocol/messages/delete-acls.ts";
import { DescribeAcls } from "../../../../src/protocol/messages/describe-acls.ts";
import { acl } from "../../../acl/site.ts";
import { scenario } from "../scenario.ts";

const ACL = acl("allow alice read topic orders");

export default [
  scenario(CreateAcls, "no authorizer", async (peer, v) => {
    await peer.ask("two", CreateAcls, v, { creations: [ACL, ACL].map(creationOf) });
  }),
  scenario(DeleteAcls, "no authorizer", async (peer, v) => {
    await peer.ask("one", DeleteAcls, v, { filters: [numberedFilter(ACL)] });
  }),
  scenario(DescribeAcls, "no authorizer", async (peer, v) => {
    await peer.ask("all", DescribeAcls, v, numberedFilter({}));
  }),
];
