scenarios:
  - id: address-lifecycle
    title: An address is changed and deleted only by its customer
    tags: [api]
    role: alice
    steps:
      - id: create
        endpoint: /shop-api
        graphql: 'mutation {createCustomerAddress(input: {streetLine1: "${marker}", countryCode: "GB"}) {id}}'
        capture: {address_id: $.data.createCustomerAddress.id}
        cleanup:
          find:
            endpoint: /shop-api
            graphql: &addresses "{activeCustomer {addresses {id streetLine1}}}"
            items: $.data.activeCustomer.addresses
            match: {$.streetLine1: "${marker}"}
            capture: {address_id: $.id}
            settle_seconds: 1
          remove: {endpoint: /shop-api, graphql: "mutation {deleteCustomerAddress(id: ${address_id}) {success}}"}
          verify:
            endpoint: /shop-api
            graphql: *addresses
            expect: {json: {"$.data.activeCustomer.addresses[*].id": {not: {contains: "${address_id}"}}}}
      - id: others # Staff have no customer record, and Vendure answers them here with an internal error.
        access:
          - id: change
            endpoint: /shop-api
            graphql: 'mutation {updateCustomerAddress(input: {id: ${address_id}, streetLine1: "${marker} by ${role}"}) {id}}'
            allow: [alice]
            skip: [boss, carol]
            unchanged: {endpoint: /shop-api, graphql: *addresses}
            confirm: alice
            cleanup: {covered_by: create}
          - id: delete
            endpoint: /shop-api
            graphql: "mutation {deleteCustomerAddress(id: ${address_id}) {success}}"
            allow: [alice]
            skip: [boss, carol]
            unchanged: {endpoint: /shop-api, graphql: *addresses}
            confirm: alice
            cleanup: {covered_by: create}

  - id: logout
    title: A token is of no use after its logout
    role: bob
    steps:
      - {id: works, endpoint: /shop-api, graphql: "{me {id}}"}
      - {id: logout, logout: bob}
      - {id: old-session, endpoint: /shop-api, graphql: "{me {id}}", renew: false, expect: {refused: true}}

access:
  - id: add-zone
    endpoint: /admin-api
    graphql: 'mutation {createZone(input: {name: "${marker}"}) {id}}'
    allow: [boss]
    unchanged: {endpoint: /admin-api, graphql: "{zones {totalItems}}"}
    confirm: boss
    cleanup:
      find:
        endpoint: /admin-api
        graphql: '{zones(options: {filter: {name: {contains: "${marker}"}}}) {totalItems items {id name}}}'
        items: $.data.zones.items
        match: {$.name: "${marker}"}
        capture: {zone_id: $.id}
        settle_seconds: 1
      remove: {endpoint: /admin-api, graphql: "mutation {deleteZone(id: ${zone_id}) {result}}"}
      verify: {endpoint: /admin-api, graphql: "{zone(id: ${zone_id}) {id name}}", expect: {json: {$.data.zone: null}}}
