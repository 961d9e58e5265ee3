import java.io.FileReader;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import weka.core.Attribute;
import weka.core.Instance;
import weka.core.Instances;

/** Prints one line of JSON for each file named: all that Weka read from it. */
public class Dump {
    public static void main(String[] paths) throws Exception {
        PrintWriter out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);
        for (String path : paths) {
            Instances data = new Instances(new FileReader(path, StandardCharsets.UTF_8));
            List<Object> weights = new ArrayList<>(), columns = new ArrayList<>();
            for (int row = 0; row < data.numInstances(); row++) {
                weights.add(data.instance(row).weight());
            }
            for (int column = 0; column < data.numAttributes(); column++) {
                columns.add(column(data, data.attribute(column)));
            }
            out.println(List.of(json(data.relationName()), weights, columns));
        }
    }

    static List<Object> column(Instances data, Attribute attribute) {
        List<Object> labels = new ArrayList<>(), cells = new ArrayList<>();
        for (int code = 0; attribute.isNominal() && code < attribute.numValues(); code++) {
            labels.add(json(attribute.value(code)));
        }
        for (int row = 0; row < data.numInstances(); row++) {
            cells.add(cell(data.instance(row), attribute));
        }
        return List.of(json(attribute.name()), labels, cells);
    }

    static Object cell(Instance row, Attribute attribute) {
        if (row.isMissing(attribute)) {
            return null;
        }
        if (attribute.isNumeric()) {
            return row.value(attribute) / (attribute.isDate() ? 1000 : 1);
        }
        return json(row.stringValue(attribute));
    }

    static String json(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            boolean isPlain = letter >= ' ' && letter != '"' && letter != '\\';
            json.append(isPlain ? letter : String.format("\\u%04x", (int) letter));
        }
        return json + "\"";
    }
}
