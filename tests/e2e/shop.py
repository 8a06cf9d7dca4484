"""A tenant on a bad day, with something on every page of the console."""

import json

from harness import Client, Server, wait_until
from native import LONG_MS, Queue, Store, Topic, answer, new_tenant
from oracle import Oracle

BAD_CURRENCY = range(4500, 4800)
NO_CUSTOMER = range(4800, 4812)
INVOICE = '<?xml version="1.0"?><invoice id="815"><total currency="EUR">99.50</total></invoice>'


def new_admin(server: Server, **fields: str) -> Client:
    """Of an empty tenant."""
    return server.add_user(["admin"], tenant=new_tenant(server), **fields)


def tenant_of(user: Client) -> str:
    return answer(user.get("/v1/me"))["tenant"]


def order(number: int, currency: str = "EUR", customer: int = 0) -> dict:
    body = {"order": number, "currency": currency, "lines": [{"item": "rope", "price": 12.5}]}
    return {
        "body": json.dumps(body),
        "contentType": "application/json",
        "correlationId": f"order-{number}",
        "key": f"customer-{customer or number}",
        "properties": {"region": "EU", "orderId": number},
    }


def fail_all(queue: Queue, messages: list[dict], error: str) -> None:
    """Sends messages to an empty queue, and parks them."""
    queue.send_all(messages)
    receipts = [message["receipt"] for message in queue.receive(max=len(messages))]
    parked = answer(queue.post("/nack", receipts=receipts, error=error, permanent=True))
    assert parked["count"] == len(messages)


def stock_orders(admin: Client) -> Queue:
    """300 orders with one fault, among them 4711, which holds up two more; and 12 with another."""
    orders = Queue(admin, "orders").define(order="key", description="From the web shop")
    fail_all(orders, [order(n, "EURO") for n in BAD_CURRENCY], "HTTP 422: unknown currency 'EURO'")
    for number in NO_CUSTOMER:
        orders.send_all([order(number)])
        orders.fail("HTTP 503: the ERP is busy", delayMs=0)
        orders.fail(f"customer {number} does not exist", permanent=True)
    orders.send_all([order(5001, customer=4711), order(5002, customer=4711)])
    return orders


def stock_the_rest(admin: Client, failing_url: str) -> None:
    invoices = Queue(admin, "invoices").define()
    invoices.send(INVOICE, contentType="application/xml", correlationId="invoice-815")
    invoices.fail("HTTP 503: the tax service is busy", delayMs=LONG_MS)
    invoices.send_all([{"bodyBase64": "JVBERi0xLjcKAAECAw==", "correlationId": "scan-816"}])
    Queue(admin, "refunds").define(deliverEnabled=False).send_all([order(77)])
    Store(admin, "customers").write("customer-4711", b"{}", {"Content-Type": "application/json"})
    Topic(admin, "shop/orders").define(description="Each order, as it is placed")
    subscription = {"topic": "shop/#", "selector": "region = 'EU'"}
    answer(admin.put("/v1/subscriptions/billing", json=subscription), 201)

    Queue(admin, "shipments").define().send_all([order(n) for n in range(6000, 6040)])
    listener = {"queue": "shipments", "url": failing_url}
    answer(admin.put("/v1/listeners/warehouse", json=listener), 201)
    session = Oracle(admin, tenant_of(admin)).session("accounting", transacted=True)
    session.consumer("/queues/invoices").take()
    wait_until(lambda: "receiver-down" in admin.get("/v1/alerts").text)
