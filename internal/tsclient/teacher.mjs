// A teacher's first conversation: list the tools, call the twelve curated Moodle
// ones, then go find, schema, run to create a group.
//
// Usage: BEDEL_KEY=... node teacher.mjs MCP_URL GROUP_NAME
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, groupName] = process.argv.slice(2);
const client = new Client({ name: "teacher", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url), {
  requestInit: { headers: { Authorization: `Bearer ${process.env.BEDEL_KEY}` } },
}));

const { tools } = await client.listTools();
assert.ok(tools.length <= 16);
const uncalled = new Set(tools.map((tool) => tool.name));
uncalled.delete("moodle_request_file_upload");
assert.equal(uncalled.size, 15);

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, `${name}: ${result.content[0].text}`);
  uncalled.delete(name);
  return result.content[0].text;
}

async function query(name, args, jq) {
  return JSON.parse(await call("moodle_run_tool", { name, arguments: args, jq })).result;
}

async function shows(name, args, expected) {
  const text = await call(name, args);
  assert.ok(text.includes(expected), `${name} lacks ${expected}: ${text.slice(0, 500)}`);
}

const { userid } = JSON.parse(await call("core_webservice_get_site_info", {}));
const course = await query("core_enrol_get_users_courses", { userid }, "min_by(.enrolledusercount)");
const courseid = course.id;
const assignment = await query("mod_assign_get_assignments", { courseids: [courseid] }, ".courses[0].assignments[0].name");
const forumid = await query("mod_forum_get_forums_by_courses", { courseids: [courseid] }, "max_by(.numdiscussions).id");
const subject = await query("mod_forum_get_forum_discussions", { forumid }, ".discussions[0].name");
const student = await query("core_enrol_get_enrolled_users", { courseid }, 'map(select(.roles[0].shortname == "student"))[0]');

await shows("core_enrol_get_users_courses", { userid }, course.fullname);
await shows("core_course_get_courses_by_field", { field: "id", value: String(courseid) }, course.fullname);
await shows("core_course_get_contents", { courseid }, assignment);
await shows("core_enrol_get_enrolled_users", { courseid }, student.fullname);
await shows("gradereport_user_get_grade_items", { courseid }, student.fullname);
await shows("core_calendar_get_calendar_events", { events: { courseids: [courseid] } }, assignment);
await shows("mod_assign_get_assignments", { courseids: [courseid] }, assignment);
await shows("mod_forum_get_forum_discussions", { forumid }, subject);
await shows("core_message_get_messages", { useridto: userid }, "messages");
await shows("core_user_get_users_by_field", { field: "id", values: [String(student.id)] }, student.fullname);

const found = JSON.parse(await call("moodle_find_tools", { query: "create a group" }));
const name = found.rows.map((row) => row[0]).find((match) => match === "core_group_create_groups");
assert.ok(name, `not found among ${found.rows}`);
const { example } = JSON.parse(await call("moodle_tool_schema", { name }));
const group = { ...example.arguments.groups[0], courseid, name: groupName };
await shows("moodle_run_tool", { name, arguments: { groups: [group] } }, groupName);
await shows("core_group_get_course_groups", { courseid }, groupName);

assert.deepEqual([...uncalled], []);
await client.close();
