const rhea = require("rhea");

const { hostname: host, port } = new URL(process.argv[2]);
const password = process.env.HOLDFAST_PASSWORD;
const connection = rhea.connect({ host, port, username: "admin", password });

connection.open_sender("orders").once("sendable", ({ sender }) => {
  sender.send({ body: "order 4711", durable: true });
});
connection.open_receiver({ source: "orders", autoaccept: false }).on("message", (received) => {
  console.log(received.message.body);
  received.delivery.accept();
  connection.close();
});
