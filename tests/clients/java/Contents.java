import jakarta.jms.BytesMessage;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageEOFException;
import jakarta.jms.ObjectMessage;
import jakarta.jms.StreamMessage;
import jakarta.jms.TextMessage;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HexFormat;
import java.util.List;

/** What a message holds, as text that keeps the Java types, which Python would not see. */
public final class Contents {
    private Contents() {
    }

    /** The type of the message, and then each value of its body. */
    public static List<String> body(Message message) throws JMSException {
        List<String> lines = new ArrayList<>();
        if (message instanceof TextMessage text) {
            return List.of("text", typed(text.getText()));
        } else if (message instanceof BytesMessage) {
            return List.of("bytes", typed(message.getBody(byte[].class)));
        } else if (message instanceof ObjectMessage object) {
            return List.of("object", typed(object.getObject()));
        } else if (message instanceof MapMessage map) {
            lines.add("map");
            for (String name : sorted(map.getMapNames())) {
                lines.add(name + "=" + typed(map.getObject(name)));
            }
        } else if (message instanceof StreamMessage stream) {
            lines.add("stream");
            try {
                while (true) {
                    lines.add(typed(stream.readObject()));
                }
            } catch (MessageEOFException end) {
                stream.reset();
            }
        } else {
            lines.add("none");
        }
        return lines;
    }

    /** All but those that JMS itself defines. */
    public static List<String> properties(Message message) throws JMSException {
        List<String> lines = new ArrayList<>();
        for (String name : sorted(message.getPropertyNames())) {
            if (!name.startsWith("JMS")) {
                lines.add(name + "=" + typed(message.getObjectProperty(name)));
            }
        }
        return lines;
    }

    private static List<String> sorted(Enumeration<?> names) {
        return Collections.list(names).stream().map(String::valueOf).sorted().toList();
    }

    private static String typed(Object value) {
        if (value instanceof byte[] bytes) {
            return "byte[] " + HexFormat.of().formatHex(bytes);
        }
        return value == null ? "null" : value.getClass().getSimpleName() + " " + value;
    }
}
