import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore.HMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Serves Hive's own metastore on a loopback port. The metastore has no login, and Hive's launcher
 * would listen on every interface.
 */
class Metastore {
    public static void main(String[] arguments) throws Exception {
        var conf = new HiveConf();
        // Iceberg's commits need the lock tables.
        TxnDbUtil.prepDb(conf);
        var handler = RetryingHMSHandler.getProxy(conf, new HMSHandler("test", conf, false), false);
        var port = Integer.parseInt(arguments[0]);
        var socket = new TServerSocket(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        var processor = new ThriftHiveMetastore.Processor<>(handler);
        new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(processor)).serve();
    }
}
