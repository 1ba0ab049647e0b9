openapi: 3.0.3
info:
  title: Bedel administration API
  version: "1"
  description: |
    Keys and the audit. Every call needs an administration token from the panel, under
    Organisation > API tokens; a key for MCP is never enough. Unknown fields are refused.
security:
  - token: []
paths:
  /api/v1/keys:
    get:
      operationId: listKeys
      summary: Lists keys, newest first.
      parameters:
        - {name: q, in: query, description: "Text in the id, the name or the username.", schema: {type: string}}
        - {name: userid, in: query, schema: {type: integer, format: int64}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: "#/components/schemas/KeyList"}}}
        default: {$ref: "#/components/responses/Failed"}
    post:
      operationId: createKey
      summary: Makes a key.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewKey"}}}
      responses:
        "201":
          description: The key, which is never shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/IssuedKey"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/v1/keys/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getKey
      summary: Describes a key.
      responses:
        "200":
          description: The key.
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: {$ref: "#/components/responses/Failed"}
    patch:
      operationId: editKey
      summary: Changes a key from its next call on.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/KeyChange"}}}
      responses:
        "200":
          description: The key as it is now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/v1/keys/{id}/suspend:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: suspendKey
      summary: Stops a key until it is resumed.
      responses:
        "200":
          description: The key as it is now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/v1/keys/{id}/resume:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: resumeKey
      summary: Lets a suspended key work again.
      responses:
        "200":
          description: The key as it is now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/v1/keys/{id}/revoke:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: revokeKey
      summary: Stops a key for good.
      responses:
        "200":
          description: The key as it is now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/v1/keys/{id}/rotate:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: rotateKey
      summary: Replaces a key with one that has the same id and limits.
      requestBody:
        required: false
        content: {application/json: {schema: {$ref: "#/components/schemas/Rotation"}}}
      responses:
        "200":
          description: The new key, which is never shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/IssuedKey"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/v1/audit:
    get:
      operationId: listCalls
      summary: Lists calls, newest first.
      parameters:
        - {name: key, in: query, description: A key's id., schema: {type: string}}
        - {name: userid, in: query, schema: {type: integer, format: int64}}
        - {name: tool, in: query, schema: {type: string}}
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}}
        - {name: since, in: query, description: Inclusive., schema: {type: string, format: date-time}}
        - {name: until, in: query, description: Exclusive., schema: {type: string, format: date-time}}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: "#/components/schemas/CallList"}}}
        default: {$ref: "#/components/responses/Failed"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
    After: {name: after, in: query, description: The previous page's `next`., schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
  responses:
    Failed:
      description: |
        400 for a malformed request, 401 without a live token, 404 for an unknown key, 409 for a
        change that the key's state rules out, 422 for a bad value, and 500 if the change could not be made.
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
  schemas:
    Failure:
      type: object
      required: [error]
      properties:
        error: {type: string}
        fields: {type: object, description: The fault in each field., additionalProperties: {type: string}}
    Status: {type: string, enum: [active, suspended, expired, revoked]}
    Outcome: {type: string, enum: [ok, refused, previewed, failed, unknown]}
    Role: {type: string, enum: [user, student, teacher, editingteacher, manager, admin]}
    Expiry: {type: string, description: "A period (90d), a last day (2027-06-30), an RFC 3339 time, or never."}
    Key:
      type: object
      required: [id, name, origin, userid, username, role, write, status, created]
      properties:
        id: {type: string}
        name: {type: string}
        origin: {type: string, description: "Who made it: administrator, plugin, oauth or chat."}
        parent: {type: string, description: The key that an OAuth grant is within.}
        userid: {type: integer, format: int64}
        username: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        write: {type: boolean}
        tools: {type: array, description: Absent if all are allowed., items: {type: string}}
        courses: {type: array, description: Absent if all are allowed., items: {type: integer, format: int64}}
        status: {$ref: "#/components/schemas/Status"}
        created: {type: string, format: date-time}
        expires: {type: string, format: date-time, description: Absent if it never does.}
    IssuedKey:
      type: object
      required: [key, secret]
      properties:
        key: {$ref: "#/components/schemas/Key"}
        secret: {type: string, description: What the assistant sends as its bearer token.}
    KeyList:
      type: object
      required: [keys]
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
        next: {type: string, description: Absent on the last page.}
    Names:
      type: array
      description: Tools are names or globs; courses are ids or short names, as strings.
      minItems: 1
      items: {type: string}
    NewKey:
      type: object
      additionalProperties: false
      description: Left out, role is the user's highest, tools and courses allow all, and expires is 90d.
      properties:
        user: {type: string, description: "A username, an email address or an id. Needed unless token is given."}
        token: {type: string, description: An existing Moodle token to use in place of a new one.}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        write: {type: boolean, default: false}
        tools: {$ref: "#/components/schemas/Names"}
        courses: {$ref: "#/components/schemas/Names"}
        expires: {$ref: "#/components/schemas/Expiry"}
    KeyChange:
      type: object
      additionalProperties: false
      description: What is left out stays as it is.
      properties:
        name: {type: string, x-go-type-skip-optional-pointer: false}
        role: {$ref: "#/components/schemas/Role"}
        write: {type: boolean, x-go-type-skip-optional-pointer: false}
        tools: {$ref: "#/components/schemas/Names"}
        all_tools: {type: boolean, description: True lifts the limit on tools.}
        courses: {$ref: "#/components/schemas/Names"}
        all_courses: {type: boolean, description: True lifts the limit on courses.}
        expires: {$ref: "#/components/schemas/Expiry"}
    Rotation:
      type: object
      additionalProperties: false
      properties:
        expires: {$ref: "#/components/schemas/Expiry"}
    Call:
      type: object
      required: [id, at, key, userid, username, tool, outcome, duration_ns]
      properties:
        id: {type: string}
        at: {type: string, format: date-time}
        key: {type: string}
        userid: {type: integer, format: int64}
        username: {type: string}
        actor: {type: string, description: "Who used the key, where Bedel knows."}
        tool: {type: string}
        effect: {type: string}
        courses: {type: array, items: {type: integer, format: int64}}
        outcome: {$ref: "#/components/schemas/Outcome"}
        detail: {type: string, description: "The error, if there was one."}
        duration_ns: {type: integer, format: int64}
        arguments: {type: object, description: "A write's arguments, without secrets.", additionalProperties: true}
    CallList:
      type: object
      required: [calls]
      properties:
        calls: {type: array, items: {$ref: "#/components/schemas/Call"}}
        next: {type: string, description: Absent on the last page.}
