import jakarta.jms.ConnectionFactory;
import jakarta.jms.Message;
import java.util.List;
import java.util.stream.Stream;
import org.apache.camel.CamelContext;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.amqp.AMQPComponent;
import org.apache.camel.impl.DefaultCamelContext;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.jms.listener.DefaultMessageListenerContainer;
import org.springframework.jms.listener.SessionAwareMessageListener;

/** Spring and Camel, set up as an application would. The caller stops what is returned. */
public final class Frameworks {
    private Frameworks() {
    }

    public static DefaultMessageListenerContainer listen(
        ConnectionFactory factory, String queue, Object listener) {
        DefaultMessageListenerContainer container = new DefaultMessageListenerContainer();
        container.setConnectionFactory(factory);
        container.setDestinationName(queue);
        container.setMessageListener(listener);
        container.setSessionTransacted(true);
        container.setRecoveryInterval(50);
        container.afterPropertiesSet();
        container.start();
        return container;
    }

    /** Moves each message to another queue, in the transaction that received it. */
    public static DefaultMessageListenerContainer forward(
        ConnectionFactory factory, String from, String to) {
        SessionAwareMessageListener<Message> listener = (message, session) -> {
            try (var producer = session.createProducer(session.createQueue(to))) {
                producer.send(message);
            }
        };
        return listen(factory, from, listener);
    }

    /** With a plain factory, the template makes a connection for each message. */
    public static List<Object> receive(ConnectionFactory factory, String queue, int count) {
        JmsTemplate template = new JmsTemplate(factory);
        return Stream.generate(() -> template.receiveAndConvert(queue)).limit(count).toList();
    }

    /** Answers each request on a queue with its text in capitals, and fails at "poison". */
    public static CamelContext route(ConnectionFactory factory, String queue) throws Exception {
        CamelContext camel = new DefaultCamelContext();
        camel.addComponent("amqp", new AMQPComponent(factory));
        RouteBuilder.addRoutes(camel, routes -> {
            routes.from("amqp:queue:" + queue + "?transacted=true").process(exchange -> {
                String text = exchange.getMessage().getBody(String.class);
                if (text.equals("poison")) {
                    throw new IllegalArgumentException("cannot handle poison");
                }
                exchange.getMessage().setBody(text.toUpperCase());
            });
        });
        camel.start();
        return camel;
    }
}
