openapi: 3.0.3
info:
  title: Panel API of local_mcpconnector
  version: "2"
  description: |
    What local_mcpconnector 1.0.2 asks of its panel. Every call is a signed JSON POST.

    The signature covers the time and the body, but not the path, and there is no nonce. So a
    body is accepted only at the path that its fields belong to, and a repeated request changes
    nothing.
security:
  - signature: []
paths:
  /api/moodle/verify:
    post:
      operationId: verify
      summary: Checks the licence, the secret and the site's address.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/VerifyRequest"}}}
      responses:
        "200":
          description: The site is the one that this panel serves.
          content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/moodle/keys:
    post:
      operationId: createKey
      summary: Makes a key from a user's Moodle token.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CreateRequest"}}}
      responses:
        "200":
          description: The key, which is never shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/NewKey"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/moodle/keys/list:
    post:
      operationId: listKeys
      summary: Lists the keys that the plugin made.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ListRequest"}}}
      responses:
        "200":
          description: The keys, newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/KeyList"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/moodle/keys/revoke:
    post:
      operationId: revokeKey
      summary: Stops one of the plugin's keys for good.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RevokeRequest"}}}
      responses:
        "200":
          description: The key is revoked, now or earlier.
          content: {application/json: {schema: {$ref: "#/components/schemas/KeyState"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/moodle/keys/suspend:
    post:
      operationId: suspendKey
      summary: Suspends one of the plugin's keys, or lifts the plugin's own suspension.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SuspendRequest"}}}
      responses:
        "200":
          description: The key's status, which the plugin adopts.
          content: {application/json: {schema: {$ref: "#/components/schemas/KeyState"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/moodle/keys/revoke-all:
    post:
      operationId: revokeAllKeys
      summary: Revokes every key that the plugin has made so far.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RevokeAllRequest"}}}
      responses:
        "200":
          description: How many keys this request revoked.
          content: {application/json: {schema: {$ref: "#/components/schemas/Revoked"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/moodle/oauth/deliver:
    post:
      operationId: deliver
      summary: Hands over the token of a user who has just signed in to Moodle.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DeliverRequest"}}}
      responses:
        "200":
          description: Where Moodle sends the browser next.
          content: {application/json: {schema: {$ref: "#/components/schemas/Callback"}}}
        default: {$ref: "#/components/responses/Failed"}
  /api/moodle/telemetry:
    post:
      operationId: telemetry
      summary: Takes the plugin's optional report of versions and key counts.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TelemetryRequest"}}}
      responses:
        "200":
          description: The report was accepted and dropped.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        default: {$ref: "#/components/responses/Failed"}
components:
  securitySchemes:
    signature:
      type: apiKey
      in: header
      name: x-panel-signature
      description: |
        `t=<Unix seconds>,v1=<hex>`, where the hex is the HMAC-SHA256 of `<t>.<raw body>` under the
        panel secret. `t` must be within 300 seconds of the panel's clock.
  responses:
    Failed:
      description: The request was not carried out.
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
  schemas:
    Failure:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Code"}
        message:
          type: string
          description: replaces the code in the plugin, so it never goes with not_found or rate_limited.
    Code:
      type: string
      description: is an error that the plugin has a translation for.
      enum: [invalid_body, invalid_credentials, missing_signature, url_mismatch, not_found, key_revoked, rate_limited, server_error]
    Status:
      type: string
      description: is a key's status. The plugin works out expiry by itself.
      enum: [active, suspended, revoked]
    Roles:
      type: array
      description: are one or more of admin, manager, editingteacher, teacher, student and user.
      minItems: 1
      items: {type: string}
    VerifyRequest:
      type: object
      required: [licenseKey, moodleUrl]
      properties:
        licenseKey: {type: string}
        moodleUrl: {type: string, description: is the site's wwwroot.}
    Verdict:
      type: object
      required: [valid]
      properties:
        valid: {type: boolean}
    CreateRequest:
      type: object
      required: [licenseKey, name, moodleToken, moodleRoles]
      properties:
        licenseKey: {type: string}
        name: {type: string, maxLength: 120}
        moodleToken: {type: string}
        moodleRoles: {$ref: "#/components/schemas/Roles"}
        expiresAt: {type: string, format: date-time, nullable: true}
    NewKey:
      type: object
      required: [id, mcpKey, keyLast4]
      properties:
        id: {type: string, pattern: "^[A-Za-z0-9_-]{1,36}$"}
        mcpKey: {type: string}
        keyLast4: {type: string, maxLength: 8}
    ListRequest:
      type: object
      required: [licenseKey, createdBy]
      properties:
        licenseKey: {type: string}
        createdBy: {type: string, description: is always "moodle".}
    KeyList:
      type: object
      required: [keys, truncated]
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/KeyState"}}
        truncated: {type: boolean, description: keeps the plugin from taking absent keys for revoked.}
    KeyState:
      type: object
      required: [id, status]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
    RevokeRequest:
      type: object
      required: [licenseKey, keyId]
      properties:
        licenseKey: {type: string}
        keyId: {type: string}
    SuspendRequest:
      type: object
      required: [licenseKey, keyId, suspend]
      properties:
        licenseKey: {type: string}
        keyId: {type: string}
        suspend: {type: boolean}
    RevokeAllRequest:
      type: object
      required: [licenseKey, reason]
      properties:
        licenseKey: {type: string}
        reason: {type: string, description: is "uninstall" or "manual_deprovision".}
    Revoked:
      type: object
      required: [revoked]
      properties:
        revoked: {type: integer}
    DeliverRequest:
      type: object
      required: [licenseKey, state, moodleUserId, moodleToken, moodleRoles]
      properties:
        licenseKey: {type: string}
        state: {type: string}
        moodleUserId: {type: integer, format: int64}
        moodleToken: {type: string}
        moodleRoles: {$ref: "#/components/schemas/Roles"}
        expiresAt: {type: integer, format: int64, description: is always 0.}
    Callback:
      type: object
      required: [callbackUrl]
      properties:
        callbackUrl: {type: string}
    TelemetryRequest:
      type: object
      required: [licenseKey, pluginRelease]
      properties:
        licenseKey: {type: string}
        pluginRelease: {type: string}
        pluginVersion: {type: integer, format: int64}
        moodleRelease: {type: string}
        phpVersion: {type: string}
        autoSync: {type: boolean}
        lastSyncAt: {type: integer, format: int64}
        keys: {type: object, additionalProperties: {type: integer}, description: counts the keys by status.}
    Receipt:
      type: object
      required: [stored]
      properties:
        stored: {type: boolean}
