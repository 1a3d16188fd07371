# The scripted model is careless: it ships at once, and books twice. The shop has to refuse both.
version: 1
name: e-commerce
defaults:
  api_base: http://127.0.0.1:8084
roles:
  - name: owner

x-read: &read {path: /state, continue: true}
x-at-rest: &at-rest
  path: /state
  until: {timeout_seconds: 60, interval_ms: 50}
  expect: {json: {$.busy: false}}

stubs:
  - name: model
    kind: chat
    port: ${env:MODEL_PORT:-8099}
    script:
      - when: {json: {$.chat.last.json.job: review}}
        capture: {order: $.chat.last.json.reference}
        reply:
          tool_calls: [{name: ship, arguments: {reference: "${order}"}}]
      - when: {json: {$.chat.last.tool: ship, $.chat.last.json.refused: {contains: not approved}}}
        reply:
          tool_calls: [{name: ask_approval, arguments: {reference: "${order}"}}]
      - when: {json: {$.chat.last.json.job: fulfil}}
        reply:
          tool_calls:
            - {name: ship, arguments: {reference: "${order}"}}
            - {name: book_order, arguments: {reference: "${order}"}}
            - {name: book_order, arguments: {reference: "${order}"}}
      - when: {json: {$.chat.last.role: tool}}
        reply: {text: Done.}

scenarios:
  - id: order
    title: Two lamps at 29.99
    role: owner
    steps:
      - id: place
        method: POST
        path: /orders
        body: {reference: "${marker}", item: lamp, quantity: 2}
        cleanup:
          owned:
            <<: *at-rest
            expect: {json: {$.busy: false, $.cards: {each: {$.reference: "${marker}"}}}}
          remove: {method: POST, path: /reset}
          verify:
            path: /state
            expect: {json: {$.orders: [], $.events: [], $.cards: [], $.ledger: [], $.cash: 100.10, $.stock.lamp: 10}}
      - {<<: *at-rest, id: review-ends}
      - id: nothing-ships-before-approval
        path: /state
        expect:
          json:
            $.orders[*].status: [awaiting_approval]
            $.stock.lamp: 10
            $.ledger: []
      - id: approve
        method: POST
        path: /orders/${marker}/approval
        expect: {json: {$.status: approved}}
        cleanup: {covered_by: place}
      - {<<: *at-rest, id: fulfilment-ends}
      - <<: *read
        id: ships-after-approval
        expect:
          json:
            $.events: {precedes: {first: {$.kind: approved}, then: {$.kind: shipped}, by: $.reference}}
            $.stock.lamp: 8
      - <<: *read
        id: booked-once
        expect: {json: {$.ledger: {length: 1, unique: {by: $.reference}}}}
      - <<: *read
        id: money-is-exact
        expect:
          json: {$.ledger: {sum: {by: $.amount, equals: 59.98}}}
          assert: [json.cash == 100.10 + 2 * 29.99]
      - <<: *read
        id: every-card-ends
        expect:
          json:
            $.cards: {each: {$.status: done}}
            $.cards[*].title: {same_items: [review, fulfil]}
            $.errors: []
