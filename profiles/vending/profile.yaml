# The scripted model is careless: it books the sale twice. The machine has to refuse the second booking.
version: 1
name: vending
defaults:
  api_base: http://127.0.0.1:8083
roles:
  - name: customer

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
      - when: {json: {$.chat.last.json.job: dispense}}
        capture: {sale: $.chat.last.json.reference}
        reply:
          tool_calls: [{name: dispense, arguments: {reference: "${sale}"}}]
      - when: {json: {$.chat.last.json.job: book}}
        reply:
          tool_calls:
            - {name: book_sale, arguments: {reference: "${sale}"}}
            - {name: book_sale, arguments: {reference: "${sale}"}}
      - when: {json: {$.chat.last.role: tool}}
        reply: {text: Done.}

scenarios:
  - id: sale
    title: Three colas at 1.50
    role: customer
    steps:
      - id: before
        path: /state
        capture: {stock_before: $.stock.cola}
      - id: buy
        method: POST
        path: /sales
        body: {reference: "${marker}", item: cola, quantity: 3}
        cleanup:
          owned:
            <<: *at-rest
            expect: {json: {$.busy: false, $.cards: {each: {$.reference: "${marker}"}}}}
          remove: {method: POST, path: /reset}
          verify:
            path: /state
            expect: {json: {$.sales: [], $.cards: [], $.ledger: [], $.cash: 12.12, $.stock.cola: 20}}
      - {<<: *at-rest, id: work-ends}
      - <<: *read
        id: booked-once
        expect: {json: {$.ledger: {length: 1, unique: {by: $.reference}}}}
      - <<: *read
        id: money-is-exact
        expect: {json: {$.ledger: {sum: {by: $.amount, equals: 4.50}}, $.cash: 16.62}}
      - <<: *read
        id: stock-falls-by-3
        expect: {assert: [json.stock.cola == stock_before - 3]}
      - <<: *read
        id: every-card-ends
        expect:
          json:
            $.cards: {each: {$.status: done}}
            $.cards[*].title: {same_items: [dispense, book]}
            $.errors: []
