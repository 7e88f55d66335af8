import java.util.*;
import java.util.function.*;
class Tray {
    final int size;
    Tray() { this(30); }
    Tray(int size) { super(); this.size = size; }
    static byte none() { return 0; }
    static <T> List<T> empty() { return Collections.emptyList(); }
    static IntSupplier later(int n) { return () -> { return n - 1; }; }
    static void idle() {}
    static String name(Object thing, int n) {
        if (!(thing instanceof String text) || n < 0) return null;
        else if (n > 9) idle();
        else outer: for (int i = 0; i < n; i++) while (true) continue outer;
        switch (n) { case 1: n = none(); default: }
        return text + 1 + switch (n) { case 0 -> empty().size(); default -> { yield later(n).getAsInt(); } };
    }
}
