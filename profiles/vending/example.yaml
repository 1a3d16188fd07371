# How the tests run this example; tests/support/examples.py explains the keys.
target: "{python} target.py --port 0 {fault}"
env: {E2E_API_BASE: "{url}", MODEL_PORT: "{free_port}"}
approve: [simulate]
faults:
  float-money: sale/money-is-exact
  double-booking: sale/booked-once
  card-never-ends: sale/every-card-ends
