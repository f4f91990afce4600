package neve.table;

import java.util.Objects;

/** Assertions that no JVM option turns off. */
public final class Check {
    private Check() {}

    public static void that(boolean holds, String format, Object... arguments) {
        if (!holds)
            throw new AssertionError(String.format(format, arguments));
    }

    public static void equal(Object found, Object expected, String what) {
        that(Objects.equals(found, expected), "%s: found %s, expected %s", what, found, expected);
    }
}
