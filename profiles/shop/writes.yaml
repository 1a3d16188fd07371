# Writes, each with the cleanup that undoes it and the read that proves so.
scenarios:
  - id: order-lifecycle
    title: A customer's new order is stored, can be changed, and stays theirs
    role: alice
    tags: [http]
    steps:
      - id: create
        method: POST
        path: /orders
        body: {item: Tea towel, quantity: 2, note: "${marker}"}
        expect: {status: 201, json: {$.owner: alice, $.total: 3.00}}
        capture: {order_id: $.id}
        cleanup:
          find: # Locates the order if the answer above is lost.
            path: /orders
            query: {q: "${marker}"}
            items: $.items[*]
            match: {$.note: "${marker}"}
            capture: {order_id: $.id}
            settle_seconds: 1
          remove: {role: admin, method: DELETE, path: "/orders/${order_id}"}
          verify: {path: "/orders/${order_id}", expect: {status: 404}, until: {timeout_seconds: 2}}
      - id: change
        method: PATCH
        path: /orders/${order_id}
        body: {quantity: 3}
        expect: {json: {$.total: 4.50}}
        cleanup: {covered_by: create}
      - id: attach
        method: POST
        path: /orders/${order_id}/attachments
        files: {file: fixtures/delivery-note.txt}
        expect: {status: 201, json: {$.name: delivery-note.txt}}
        cleanup: {covered_by: create}
      - id: pay-without-paying
        method: PATCH
        path: /orders/${order_id}
        body: {status: paid}
        expect: {status: 403}
      - id: read-back
        path: /orders/${order_id}
        expect: {json: {$.quantity: 3, $.status: new}}
      - id: others
        access:
          - {id: read, path: "/orders/${order_id}", allow: [admin, clerk, alice], proof: "${marker}"}
          - id: change
            method: PATCH
            path: /orders/${order_id}
            body: {quantity: 9}
            allow: [admin, clerk, alice]
            unchanged: {path: "/orders/${order_id}", select: $.quantity}
            confirm: alice
            cleanup: {covered_by: create}
      - id: attachments
        path: /orders/${order_id}/attachments
        expect: {json: {"$.items[*].name": [delivery-note.txt]}}

  - id: banner-restored
    title: A changed setting shows on the dashboard, and is put back
    role: admin
    tags: [http]
    steps:
      - id: remember
        path: /settings
        capture: {banner: $.banner}
      - id: change
        method: PATCH
        path: /settings
        body: {banner: "${marker}"}
        expect: {json: {$.banner: "${marker}"}}
        cleanup:
          owned: {path: /settings, expect: {json: {$.banner: "${marker}"}}} # Else a colleague has changed it since.
          remove: {method: PATCH, path: /settings, body: {banner: "${banner}"}}
          verify: {path: /settings, expect: {json: {$.banner: "${banner}"}}}
      - id: shown
        role: bob
        base: web
        path: /
        expect: {text: {contains: "${marker}"}}

  - id: order-of-nothing
    title: An order of no items is refused
    role: bob
    tags: [http]
    steps:
      - id: create
        method: POST
        path: /orders
        body: {quantity: 0, note: "${marker}"}
        expect: {status: 422, json: {$.fields.quantity: {exists: true}}}
