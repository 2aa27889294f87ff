// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
import java.net.*;
import java.util.Collections;

/** hello.c, in Java. It also needs the host name to resolve to eth0. */
public class Hello {
	public static void main(String[] arguments) throws Exception {
		for (NetworkInterface link : Collections.list(NetworkInterface.getNetworkInterfaces()))
			for (InetAddress address : Collections.list(link.getInetAddresses()))
				if (address instanceof Inet4Address)
					System.out.printf("%s %s\n", link.getName(), address.getHostAddress());
		if (!NetworkInterface.getByInetAddress(InetAddress.getLocalHost()).getName().equals("eth0"))
			System.exit(1);
		ServerSocket server = new ServerSocket(7000);
		System.out.println("ready");
		Socket client = server.accept();
		client.getOutputStream().write(client.getInetAddress().getHostAddress().getBytes());
	}
}
