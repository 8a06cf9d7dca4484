// With rhea, sends a message given as JSON to a queue, or else takes one and prints it as JSON.
// Usage: node amqp_client.js PORT QUEUE [MESSAGE], as admin with $HOLDFAST_PASSWORD.
const rhea = require("rhea");

const [port, queue, message] = process.argv.slice(2);
const password = process.env.HOLDFAST_PASSWORD;
const connection = rhea.connect({ host: "127.0.0.1", port, username: "admin", password });

if (message) {
  const sender = connection.open_sender(queue);
  sender.once("sendable", () => sender.send(JSON.parse(message)));
  sender.on("accepted", () => connection.close());
} else {
  const receiver = connection.open_receiver({ source: queue, credit_window: 0 });
  receiver.add_credit(1);
  receiver.on("message", (received) => {
    console.log(JSON.stringify(received.message));
    connection.close();
  });
}
