import jakarta.jms.JMSContext;
import jakarta.jms.Queue;
import org.apache.qpid.jms.JmsConnectionFactory;

class Orders {
    public static void main(String[] arguments) {
        var factory = new JmsConnectionFactory(arguments[0]);
        String password = System.getenv("HOLDFAST_PASSWORD");
        try (var jms = factory.createContext("admin", password, JMSContext.SESSION_TRANSACTED)) {
            Queue orders = jms.createQueue("orders");
            jms.createProducer().setProperty("region", "EU").send(orders, "order 4711");
            jms.commit();

            var consumer = jms.createConsumer(orders, "region = 'EU'");
            System.out.println(consumer.receiveBody(String.class));
            jms.commit();
        }
    }
}
