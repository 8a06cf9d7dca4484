import jakarta.jms.JMSException;
import jakarta.jms.JMSRuntimeException;
import jakarta.jms.Message;
import jakarta.jms.MessageListener;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A listener that notes each text and its delivery count, and throws at the text "poison". */
public final class Recorder implements MessageListener {
    private final List<String> seen = new CopyOnWriteArrayList<>();

    @Override
    public void onMessage(Message message) {
        try {
            String text = message.getBody(String.class);
            seen.add(text + " " + message.getIntProperty("JMSXDeliveryCount"));
            if (text.equals("poison")) {
                throw new IllegalArgumentException("cannot handle poison");
            }
        } catch (JMSException failure) {
            throw new JMSRuntimeException(failure.getMessage(), null, failure);
        }
    }

    public List<String> seen() {
        return List.copyOf(seen);
    }
}
