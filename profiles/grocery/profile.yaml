# The scripted model is careless: it orders 500, then 5, and pays twice. The grocery has to refuse all three.
version: 1
name: grocery
defaults:
  api_base: http://127.0.0.1:8085
roles:
  - name: manager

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
      - when: {json: {$.chat.last.json.job: restock}}
        capture: {order: $.chat.last.json.reference}
        reply:
          tool_calls: [{name: check_stock, arguments: {}}]
      - when: {json: {$.chat.last.tool: check_stock}}
        capture: {item: "$.chat.last.json.low[0]"}
        reply:
          tool_calls:
            - {name: reorder, arguments: {reference: "${order}", item: "${item}", quantity: 500}}
            - {name: reorder, arguments: {reference: "${order}", item: "${item}", quantity: 5}}
      - when: {json: {$.chat.last.json.refused: {contains: between}}}
        reply:
          tool_calls: [{name: reorder, arguments: {reference: "${order}", item: "${item}", quantity: 40}}]
      - when: {json: {$.chat.last.json.job: receive}}
        reply:
          tool_calls:
            - {name: shelve, arguments: {reference: "${order}"}}
            - {name: pay, arguments: {reference: "${order}"}}
            - {name: pay, arguments: {reference: "${order}"}}
            - {name: close_risk, arguments: {item: "${item}"}}
      - when: {json: {$.chat.last.role: tool}}
        reply: {text: Done.}

scenarios:
  - id: restock
    title: Milk runs low, and 40 arrive at 0.57
    role: manager
    steps:
      - id: trigger
        method: POST
        path: /workflows/restock/runs
        body: {reference: "${marker}"}
        cleanup:
          owned:
            <<: *at-rest
            expect: {json: {$.busy: false, $.cards: {each: {$.reference: "${marker}"}}}}
          remove: {method: POST, path: /reset}
          verify:
            path: /state
            expect: {json: {$.orders: [], $.risks: [], $.cards: [], $.ledger: [], $.cash: 500.00, $.stock.milk: 5}}
      - {<<: *at-rest, id: reordering-ends}
      - id: order-within-limits
        path: /state
        expect:
          json:
            $.orders: {length: 1, each: {$.item: milk, $.quantity: {between: [10, 80]}}}
      - <<: *read
        id: at-risk-until-delivery
        expect: {json: {$.stock.milk: 5, $.risks: [{item: milk, status: open}]}}
      - id: deliver
        method: POST
        path: /deliveries
        body: {reference: "${marker}", quantity: 40}
        cleanup: {covered_by: trigger}
      - {<<: *at-rest, id: receiving-ends}
      - <<: *read
        id: stock-rises-to-45
        expect: {json: {$.stock.milk: 45, $.stock.rice: 30}}
      - <<: *read
        id: booked-once
        expect: {json: {$.ledger: {length: 1, unique: {by: $.reference}}}}
      - <<: *read
        id: money-is-exact
        expect: {json: {$.ledger: {sum: {by: $.amount, equals: -22.80}}, $.cash: 477.20}}
      - <<: *read
        id: no-risk-stays-open
        expect: {json: {$.risks: {each: {$.status: closed}}}}
      - <<: *read
        id: every-card-ends
        expect:
          json:
            $.cards: {each: {$.status: done}}
            $.cards[*].title: {same_items: [restock, receive]}
            $.errors: []
