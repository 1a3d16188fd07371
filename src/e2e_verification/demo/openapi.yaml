openapi: 3.1.0
info:
  title: Sample shop
  version: "1.0"
  description: Orders and customers of a shop that exists to be tested.
servers: [{url: /api}]
security: [{bearer: []}]
paths:
  /health:
    get: {operationId: health, summary: Say that the shop is up, security: [], responses: {"200": {description: Up}}}
  /openapi.json:
    get: {operationId: describe, summary: This description, security: [], responses: {"200": {description: OpenAPI}}}
  /login:
    post:
      operationId: login
      summary: Trade a password for a bearer token
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [username, password]
              properties: {username: {type: string}, password: {type: string, format: password}}
            example: {username: alice, password: your-password}
      responses:
        "200":
          description: Signed in
          content:
            application/json:
              schema:
                type: object
                properties: {data: {type: object, properties: {accessToken: {type: string}}}}
              example: {data: {accessToken: a-token}}
        "401": {description: Wrong user name or password}
  /me:
    get:
      operationId: me
      summary: The current user
      responses:
        "200":
          description: Who is signed in
          content:
            application/json:
              schema:
                type: object
                properties: {login: {type: string}, role: {enum: [admin, clerk, customer]}}
              example: {login: alice, role: customer}
  /orders:
    get:
      operationId: listOrders
      summary: A customer's own orders, or all of them for staff
      parameters:
        - {name: q, in: query, description: Part of the item or the note, schema: {type: string}}
        - {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
        - {name: per_page, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 10}}
      responses: {"200": {$ref: "#/components/responses/Orders"}}
    post:
      operationId: createOrder
      summary: Place an order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                item: {type: string, default: Tea towel}
                quantity: {type: integer, minimum: 1, maximum: 99, default: 1}
                note: {type: string, maxLength: 200}
                address: {type: string, maxLength: 200}
                share_with: {type: string, description: The login of a customer who may follow the order}
            example: {item: Oak tray, quantity: 2, note: Gift wrap}
      responses: {"201": {$ref: "#/components/responses/Order"}, "422": {description: Invalid fields}}
  /search:
    post:
      operationId: searchOrders
      summary: Search the orders; changes nothing
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [q], properties: {q: {type: string}}}
            example: {q: kettle}
      responses: {"200": {$ref: "#/components/responses/Orders"}}
  /orders/{order_id}:
    parameters: [{$ref: "#/components/parameters/OrderId"}]
    get:
      operationId: getOrder
      summary: One order, for its owner and staff; a customer with whom it is shared gets no address
      responses: {"200": {$ref: "#/components/responses/Order"}, "404": {description: Missing or someone else's}}
    patch:
      operationId: changeOrder
      summary: Change an order; only staff may set its status
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                quantity: {type: integer, minimum: 1, maximum: 99}
                note: {type: string, maxLength: 200}
                status: {enum: [new, paid, shipped]}
            example: {quantity: 3}
      responses: {"200": {$ref: "#/components/responses/Order"}}
    delete: {operationId: deleteOrder, summary: Delete an order (admin), responses: {"204": {description: Deleted}}}
  /orders/{order_id}/shares/{login}:
    parameters:
      - {$ref: "#/components/parameters/OrderId"}
      - {name: login, in: path, required: true, schema: {type: string}, example: carol}
    delete: {operationId: endShare, summary: Stop sharing an order, responses: {"204": {description: Not shared}}}
  /shared-orders:
    get:
      operationId: listSharedOrders
      summary: The orders that others share with the user, without their addresses
      responses: {"200": {description: A list}}
  /activity:
    get:
      operationId: listActivity
      summary: What has happened lately to a customer's own orders, or to all of them for staff
      responses: {"200": {description: A list}}
  /orders/{order_id}/notify:
    parameters: [{$ref: "#/components/parameters/OrderId"}]
    post:
      operationId: notify
      summary: Send the order to the webhook, or to the outbox when none is set (staff)
      responses: {"202": {description: Sent}, "502": {description: The receiver did not accept it}}
  /orders/{order_id}/attachments:
    parameters: [{$ref: "#/components/parameters/OrderId"}]
    get: {operationId: listAttachments, summary: An order's attachments, responses: {"200": {description: A list}}}
    post:
      operationId: attach
      summary: Record a file's name, size and hash with an order
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties: {file: {type: string, contentMediaType: application/octet-stream}}
      responses: {"201": {description: Attached}}
  /outbox:
    get: {operationId: outbox, summary: Events that had no webhook (admin), responses: {"200": {description: A list}}}
  /customers:
    get: {operationId: listCustomers, summary: All customers (staff), responses: {"200": {description: A list}}}
  /customers/{customer_id}:
    get:
      operationId: getCustomer
      summary: One customer, for themselves and staff; a clerk gets no IBAN
      parameters: [{name: customer_id, in: path, required: true, schema: {type: integer}, example: 1}]
      responses: {"200": {description: A customer}, "404": {description: Missing or someone else}}
  /admin/users:
    get: {operationId: listUsers, summary: The user accounts (admin), responses: {"200": {description: A list}}}
  /settings:
    get: {operationId: getSettings, summary: The settings (admin), responses: {"200": {description: The settings}}}
    patch:
      operationId: changeSettings
      summary: Change the settings (admin)
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, properties: {banner: {type: string}, webhook_url: {type: string}}}
            example: {banner: Closed on Monday}
      responses: {"200": {description: The settings}}
  /exports/orders.csv:
    get:
      operationId: exportOrdersCsv
      summary: The visible orders as CSV
      responses: {"200": {description: A file, content: {text/csv: {}}}}
  /exports/orders.json:
    get:
      operationId: exportOrdersJson
      summary: The visible orders as JSON
      responses: {"200": {description: A file, content: {application/json: {}}}}
  /exports/orders.zip:
    get:
      operationId: exportOrdersZip
      summary: Both exports in one archive
      responses: {"200": {description: A file, content: {application/zip: {}}}}
  /exports/customers.csv:
    get:
      operationId: exportCustomers
      summary: The customers as CSV (admin)
      responses: {"200": {description: A file, content: {text/csv: {}}}}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
  parameters:
    OrderId: {name: order_id, in: path, required: true, schema: {type: integer}, example: 7}
  responses:
    Order:
      description: An order
      content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    Orders:
      description: Orders, oldest first; a Link header names the next page, if there is one
      content:
        application/json:
          schema:
            type: object
            properties: {items: {type: array, items: {$ref: "#/components/schemas/Order"}}, count: {type: integer}}
  schemas:
    Order:
      type: object
      required: [id, owner, item, quantity, price, total, status, note]
      properties:
        id: {type: integer}
        owner: {type: string}
        item: {type: string}
        quantity: {type: integer}
        price: {type: number}
        total: {type: number}
        status: {enum: [new, paid, shipped]}
        note: {type: string}
        address: {type: string}
      examples:
        - {id: 7, owner: alice, item: Blue kettle, quantity: 2, price: 29.99, total: 59.98, status: new, note: Ring twice}
