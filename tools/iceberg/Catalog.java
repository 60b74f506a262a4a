import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/** Iceberg's own REST catalog, on loopback. Its arguments are the port and the warehouse. */
public class Catalog {
  public static void main(String[] arguments) throws Exception {
    var catalog = new InMemoryCatalog();
    catalog.initialize("test", Map.of("warehouse", arguments[1]));
    var context = new ServletContextHandler();
    context.addServlet(new RESTCatalogServlet(new RESTCatalogAdapter(catalog)), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    server.setHandler(context);
    server.start();
  }
}
