# Two of the resources that `discover` drafts. The edits: carol was added to the product's `update` and `delete`.
resources:
  - id: product
    owner: boss
    create: {endpoint: /admin-api, graphql: "mutation($input: CreateProductInput!) {createProduct(input: $input) {id}}", variables: {input: {enabled: false, translations: [{languageCode: en, name: "${canary.name}", slug: "${canary.slug}", description: "${canary.description}"}]}}, capture: {id: $.data.createProduct.id}}
    read: {endpoint: /admin-api, graphql: "{product(id: ${id}) {id name description slug customFields {costPrice}}}", allow: [boss, carol]}
    update: {endpoint: /admin-api, graphql: "mutation($input: UpdateProductInput!) {updateProduct(input: $input) {__typename}}", variables: {input: {id: "${id}", translations: [{languageCode: en, name: "${canary.new_name}"}]}}, allow: [boss, carol]}
    delete: {endpoint: /admin-api, graphql: "mutation {deleteProduct(id: ${id}) {__typename}}", allow: [boss, carol]}
    fields: {customFields.costPrice: {write: [boss], try: 43}}
    find: {endpoint: /admin-api, graphql: '{products(options: {filter: {name: {contains: "${marker}"}}}) {items {id name} totalItems}}', items: "$.data.products.items[*]", match: {$.name: "${canary.name}"}, capture: {id: $.id}, settle_seconds: 5}
  - id: seller
    owner: boss
    create: {endpoint: /admin-api, graphql: "mutation($input: CreateSellerInput!) {createSeller(input: $input) {id}}", variables: {input: {name: "${canary.name}"}}, capture: {id: $.data.createSeller.id}}
    read: {endpoint: /admin-api, graphql: "{seller(id: ${id}) {id name}}", allow: [boss]}
    update: {endpoint: /admin-api, graphql: "mutation($input: UpdateSellerInput!) {updateSeller(input: $input) {__typename}}", variables: {input: {id: "${id}", name: "${canary.new_name}"}}, allow: [boss]}
    delete: {endpoint: /admin-api, graphql: "mutation {deleteSeller(id: ${id}) {__typename}}", allow: [boss]}
    find: {endpoint: /admin-api, graphql: '{sellers(options: {filter: {name: {contains: "${marker}"}}}) {items {id name} totalItems}}', items: "$.data.sellers.items[*]", match: {$.name: "${canary.name}"}, capture: {id: $.id}, settle_seconds: 5}
