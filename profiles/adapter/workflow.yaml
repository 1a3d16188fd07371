version: 1
name: shop-paging
profile: ../shop/profile.yaml
steps:
  - id: paging
    harness: order-paging # Registered by adapter.py.
    risk: write
    approval: fixture-write
    args: {orders: 3, per_page: 2}
